"""How the paper trains each of its methods on each task."""

import math
from typing import NamedTuple

from ufo_jax.data.episodes import EpisodeSizes
from ufo_jax.training.recipes import Recipe

FULL_SHOT_PAIRS = 16  # In a step


class PaperSettings(NamedTuple):
    """From the authors' released code."""

    source_queries: int
    target_queries: int
    rate: float
    steps: int
    length: int
    stilts_rate: float
    stilts_epochs: int


PAPER = {
    "rte": PaperSettings(32, 2, 1e-6, 1000, 128, 1e-6, 10),
    "scitail": PaperSettings(32, 6, 1e-4, 500, 128, 5e-7, 5),
    "mctest": PaperSettings(10, 2, 1e-4, 40, 250, 1e-6, 20),
    "gap": PaperSettings(10, 6, 1e-4, 500, 250, 1e-6, 10),
    "mnli": PaperSettings(32, 6, 1e-4, 500, 128, 1e-6, 3),
}


def paper_recipe(method: str, task: str, pairs: int, full_shot: bool) -> Recipe:
    """`pairs` is how many one pass over the examples trains on."""
    paper = PAPER[task]
    if method == "ufo":
        sizes = EpisodeSizes(10, paper.source_queries, 40, paper.target_queries)
        # With the usual ε, one step at 1e-4 can undo what the encoder knows of the target.
        return Recipe("gated", paper.steps, paper.rate, paper.rate, sizes, authors_adam=True)
    if method == "protonet":
        return Recipe("nearest", paper.steps, 1e-6, 1e-6, EpisodeSizes(10, 32, 0))
    batch = FULL_SHOT_PAIRS if full_shot else 4
    steps = math.ceil(paper.stilts_epochs * pairs / batch)
    rate = paper.stilts_rate
    sizes = EpisodeSizes(0, 0, batch)
    return Recipe("spans" if method == "spans" else "classifier", steps, rate, rate, sizes)
