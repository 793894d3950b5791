"""How sure a score is, and whether two differ, from what each item earned."""

import math
from collections.abc import Sequence

import numpy as np

from ufo_jax.evaluation.figures import wilson_interval


def item_scores(marks: np.ndarray) -> np.ndarray:
    """[N, 2] of points earned and possible → [N] in percent, whose mean is the score.

    For an accuracy each is 0 or 100. An F1 is a ratio of sums, so it is linearised.
    """
    earned, possible = marks.T
    if not possible.any():
        return np.zeros(len(marks))
    ratio = earned.sum() / possible.sum()
    return 100 * (ratio + (earned - ratio * possible) / possible.mean())


def score_interval(marks: np.ndarray) -> tuple[float, float]:
    """95%, over items: Wilson's, for as many right-or-wrong items as would vary this much."""
    scores = item_scores(marks) / 100
    mean, count = float(np.clip(scores.mean(), 0, 1)), float(len(scores))
    if (marks[:, 1] != 1).any() and scores.var() > 1e-12:
        count *= mean * (1 - mean) / float(scores.var())
    return wilson_interval(mean * count, count)


def paired_p_value(differences: np.ndarray) -> float:
    """Two-sided, against each difference being as likely to have the other sign.

    For answers that are right or wrong this is McNemar's test.
    """
    spread = math.sqrt(np.square(differences).sum())
    return math.erfc(abs(differences.sum()) / spread / math.sqrt(2)) if spread > 1e-9 else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, corrected for how many there are."""
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)].tolist()
