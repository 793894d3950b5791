"""How far to trust each side of a blend, judged from the k examples alone.

A model is overconfident on examples that it has fitted. So the evidence here comes from before
training, when the examples were still unseen, and from prototypes that leave each example out.
A handful of examples says little, so each weight is a posterior mean under a prior.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class Prior(NamedTuple):
    """A log-normal belief about a positive weight."""

    median: float
    spread: float


_GRID_POINTS = (61, 31, 13)  # On each axis, for one, two or three weights.
_CARRIED_OVER = 0.75  # Training spreads its own examples further than it does other items.


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)


def probabilities(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits) if multi_label else log_softmax(logits))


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


def posterior_weights(priors: Sequence[Prior], evidence: Callable[..., float]) -> list[float]:
    """The geometric posterior mean of each weight; `evidence(*weights)` is a log-likelihood."""
    weights, beliefs = _grid(priors, evidence)
    return np.exp(np.exp(log_softmax(beliefs)) @ np.log(weights)).tolist()


def marginal_likelihood(priors: Sequence[Prior], evidence: Callable[..., float]) -> float:
    """Its logarithm, up to a constant."""
    return float(np.logaddexp.reduce(_grid(priors, evidence)[1]))


def _grid(priors: Sequence[Prior], evidence: Callable[..., float]) -> tuple[np.ndarray, np.ndarray]:
    medians, spreads = np.array(priors).T
    axis = np.linspace(-3, 3, _GRID_POINTS[len(priors) - 1])
    points = np.array(list(itertools.product(axis, repeat=len(priors))))
    weights = medians * np.exp(spreads * points)
    return weights, np.array([evidence(*one) for one in weights]) - (points**2).sum(1) / 2


def sharpening(
    before: Sequence[np.ndarray], after: Sequence[np.ndarray], multi_label: bool
) -> float:
    """How many times wider training has spread the scores of new items; at least 1.

    Each row holds one example's scores for its answers.
    """
    spread_before, spread_after = (
        sum(np.abs(row - (0 if multi_label else row.mean())).mean() for row in rows if row.size)
        for rows in (before, after)
    )
    return max(1.0, float(spread_after / max(spread_before, 1e-6))) ** _CARRIED_OVER
