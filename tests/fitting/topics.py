from pathlib import Path

import numpy as np

FILLER = (Path(__file__).parents[1] / "fixtures" / "off_topic.txt").read_text().split()


def about(topics, each, seed):
    """Texts that even a random encoder can mostly tell apart, by their share of one word."""
    random = np.random.default_rng(seed)
    labels = [topic for topic in topics for _ in range(each)]
    words = ([label] * 4 + list(random.choice(FILLER, 4)) for label in labels)
    return [" ".join(random.permutation(some)) for some in words], labels
