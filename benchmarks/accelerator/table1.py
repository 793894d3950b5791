"""The time that measured rates imply for the few-shot cells of Table 1, in the `paper` recipe."""

import itertools
from typing import NamedTuple

from ufo_jax.experiments.paper_settings import paper_recipe

SEEDS, SHOTS, DEV_EVERY = 5, (1, 3, 5, 10), 5
_METHODS = ("target_only", "protonet", "stilts", "ufo")
_BASES = 2  # `target_only` starts from the language model.
_SOURCE_LENGTH = 40  # Tokens in an MNLI pair


class Split(NamedTuple):
    """Lengths are means, under the paper's conversions and RoBERTa's tokenizer."""

    pairs_a_shot: int
    length: int
    dev_pairs: int
    test_pairs: int


_SPLITS = {
    "rte": Split(2, 52, 277, 2400),
    "scitail": Split(2, 40, 1304, 2126),
    "mctest": Split(4, 232, 800, 2400),
    "gap": Split(2, 190, 908, 4000),
}


def tokens(trained_share: float) -> tuple[float, float]:
    """Those trained on, and those scored, counted as whole passes.

    `trained_share` of the layers train. The others run once for each pair of a split.
    """
    trained, frozen, top = 0, 0, 0
    for task, split in _SPLITS.items():
        frozen += _BASES * split.length * (split.dev_pairs + split.test_pairs)
        for method, k in itertools.product(_METHODS, SHOTS):
            recipe = paper_recipe(method, task, k * split.pairs_a_shot, full_shot=False)
            sizes, steps = recipe.sizes, recipe.steps
            source = 3 * sizes.source_support + sizes.source_queries
            target = min(k * split.pairs_a_shot, sizes.target_pairs)
            trained += SEEDS * steps * (source * _SOURCE_LENGTH + target * split.length)
            frozen += SEEDS * steps * sizes.source_queries * _SOURCE_LENGTH
            scored = -(-steps // DEV_EVERY) * split.dev_pairs + split.test_pairs
            top += SEEDS * scored * split.length
    return trained, (1 - trained_share) * frozen + trained_share * top


def hours(training_rate: float, scoring_rate: float, trained_share: float) -> float:
    """From tokens a second. It leaves out compiling, checkpoints and reading the cache."""
    trained, scored = tokens(trained_share)
    return (trained / training_rate + scored / scoring_rate) / 3600
