"""How far to trust each term, judged from the k examples alone.

A model is overconfident on examples that it has fitted. So the evidence here comes from before
training, when the examples were still unseen, and from prototypes that leave each example out.
A handful of examples says little, so each weight is a posterior mean under a prior.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.inference.arithmetic import log_softmax
from ufo_jax.inference.terms.base import weighted_sum


class Prior(NamedTuple):
    """A belief about a weight: log-normal for a positive one, and otherwise normal."""

    median: float
    spread: float
    positive: bool = True

    def at(self, deviations: float) -> float:
        shift = self.spread * deviations
        return float(self.median * np.exp(shift) if self.positive else self.median + shift)


_GRID_POINTS = (61, 31, 13)  # On each axis, for one, two or three weights.
_CARRIED_OVER = 0.75  # Training spreads its own examples further than it does other items.


def folds_of(groups: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """Each example's fold. Copies of one example have the same place, and share a fold.

    A fold leaves out a share of every group. Leaving out one example alone would weaken only the
    right class, and make the model look worse than it is.
    """
    folds = np.zeros(len(groups), int)
    for group in np.unique(groups):
        _, ranks = np.unique(places[groups == group], return_inverse=True)
        folds[groups == group] = ranks % count
    return folds


def log_likelihood(logits: np.ndarray, right: np.ndarray, multi_label: bool) -> float:
    """Of the answers marked in `right`; both are [..., answers]."""
    if multi_label:
        return float(-np.logaddexp(0, np.where(right, -logits, logits)).sum())
    return float(np.logaddexp.reduce(np.where(right, log_softmax(logits), -np.inf), -1).sum())


def calibrate(
    held_out: Mapping[str, np.ndarray],
    priors: Mapping[str, Prior],
    right: np.ndarray,
    multi_label: bool,
) -> dict[str, float]:
    """The weight of each term that has a prior, from its logits and the answers, all [N, C]."""
    points, beliefs = _grid(held_out, priors, right, multi_label)
    mean = np.exp(log_softmax(beliefs)) @ points
    return {name: prior.at(one) for (name, prior), one in zip(priors.items(), mean, strict=True)}


def marginal_likelihood(
    held_out: Mapping[str, np.ndarray],
    priors: Mapping[str, Prior],
    right: np.ndarray,
    multi_label: bool,
) -> float:
    """Its logarithm, up to a constant."""
    return float(np.logaddexp.reduce(_grid(held_out, priors, right, multi_label)[1]))


def _grid(
    held_out: Mapping[str, np.ndarray],
    priors: Mapping[str, Prior],
    right: np.ndarray,
    multi_label: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Points, in deviations from each median, and the log-posterior at each."""

    def evidence(point: np.ndarray) -> float:
        weights = {name: priors[name].at(one) for name, one in zip(priors, point, strict=True)}
        return log_likelihood(weighted_sum(weights, held_out), right, multi_label)

    axis = np.linspace(-3, 3, _GRID_POINTS[len(priors) - 1])
    points = np.array(list(itertools.product(axis, repeat=len(priors))))
    return points, np.array(list(map(evidence, points))) - (points**2).sum(1) / 2


def sharpening(
    before: Sequence[np.ndarray], after: Sequence[np.ndarray], *, multi_label: bool
) -> float:
    """How many times wider training has spread the scores of new items; at least 1.

    Each row holds one example's scores for its answers.
    """
    spread_before, spread_after = (
        sum(np.abs(row - (0 if multi_label else row.mean())).mean() for row in rows if row.size)
        for rows in (before, after)
    )
    return max(1.0, float(spread_after / max(spread_before, 1e-6))) ** _CARRIED_OVER
