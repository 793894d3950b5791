"""The one rule for how far to trust each term: a logistic regression on their held-out logits.

Each weight has a Gaussian prior. Where items share a few classes, each also gets a bias.

Axes: N examples, A answers of one, K weights sought.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.fitting.fitters import MOST_PROBED_CLASSES, FittedTerm, Labels, Prior
from ufo_jax.inference.arithmetic import log_softmax, probabilities

# Chosen once, on the suite's dev rows, for all tasks and models.
_SHARED_SPREAD = 0.5  # On an easy task every term deserves more weight, and on a hard one less.
_BIAS = Prior(0.0, 1.2)
_OFFSET = Prior(0.0, 1.5)  # With several labels a text, of a bias that they all share
_EVEN_ROWS = 10  # Each class counts so many rows more, so that a handful says little of the mix.
_MOST_NEWTON_STEPS = 100
_CONVERGED = 1e-10
_ABSENT = -1e4  # The logit of an answer that is not on offer


class Weighing(NamedTuple):
    weights: dict[str, float]
    bias: np.ndarray  # [A]; it includes the mix of classes.
    held_out: np.ndarray  # [N, A], each example's logits by the weights solved without its fold


def class_mix(labels: Labels) -> np.ndarray:
    """[A]: each class's share of the examples, drawn towards an even mix."""
    return _shares(labels, 1 if labels.multi_label else _EVEN_ROWS)


def weigh(terms: Mapping[str, FittedTerm], labels: Labels, mix: np.ndarray) -> Weighing:
    """The logits then expect classes in the shares `mix`."""
    biases, bias_priors = _biases(labels)
    centres = np.array([_centre(term.held_out, labels) for term in terms.values()])
    columns = [term.held_out - centre for term, centre in zip(terms.values(), centres, strict=True)]
    columns += [np.broadcast_to(bias, labels.right.shape) for bias in biases]
    design = np.stack(columns, -1, dtype=float)
    priors = [*(term.prior for term in terms.values()), *bias_priors]

    def solve(rows: np.ndarray) -> np.ndarray:
        return posterior_mode(design[rows], labels.take(rows), priors, _SHARED_SPREAD)

    expected, held_out = _as_logits(mix, labels.multi_label), np.zeros(labels.right.shape)
    for fold in np.unique(labels.folds):
        held = labels.folds == fold
        held_out[held] = design[held] @ solve(~held) + expected
    weights = solve(labels.folds >= 0)
    bias = (weights @ np.vstack([-centres, biases]) + expected).astype(np.float32)
    return Weighing(dict(zip(terms, weights.tolist(), strict=False)), bias, held_out)


def posterior_mode(
    design: np.ndarray, labels: Labels, priors: Sequence[Prior], shared_spread: float = 0.0
) -> np.ndarray:
    """[N, A, K] → the most probable weights [K]. One that falls too low is held at its least."""
    means, spreads, least = np.array(priors).T
    # The weights are `means + root @ z` for a standard normal z, which allows a spread of 0.
    root = np.column_stack([np.diag(spreads), shared_spread * means])
    while (low := (weights := _newton(design, labels, means, root)) < least).any():
        means[low], root[low] = least[low], 0
    return weights


def _newton(design: np.ndarray, labels: Labels, means: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Beside the weighted columns, the logits allow for the classes' shares in these rows."""
    multi_label, counted = labels.multi_label, labels.offered & labels.taught
    start = design @ means + _as_logits(_shares(labels, 0.5), multi_label)
    start, design = np.where(counted, start, _ABSENT), design @ root
    right = labels.right * counted
    if not multi_label:  # Several options may be the same, right answer.
        right = right / np.maximum(right.sum(1, keepdims=True), 1e-6)

    def loss(z: np.ndarray) -> float:
        logits = start + design @ z
        if multi_label:
            return float((np.logaddexp(0, logits) - right * logits).sum() + z @ z / 2)
        return float(z @ z / 2 - (right * log_softmax(logits)).sum())

    z, flat = np.zeros(root.shape[1]), design.reshape(-1, root.shape[1])
    least = loss(z)
    for _ in range(_MOST_NEWTON_STEPS):
        chances = probabilities(start + design @ z, multi_label)
        slope = (chances - right).ravel() @ flat + z
        variances = chances * (1 - chances) if multi_label else chances
        curvature = (flat.T * variances.ravel()) @ flat + np.eye(len(z))
        if not multi_label:
            usual = (chances[:, None] @ design)[:, 0]
            curvature -= usual.T @ usual
        step = np.linalg.solve(curvature, slope)
        while step @ slope > _CONVERGED and (now := loss(z - step)) > least:
            step /= 2
        if step @ slope <= _CONVERGED:
            break
        z, least = z - step, now
    return np.asarray(means + root @ z)


def _centre(logits: np.ndarray, labels: Labels) -> np.ndarray:
    """[A]. Under a sigmoid, a term's usual logit would move where each label is cut."""
    own = labels.taught & labels.fixed
    return np.where(own, logits.mean(0), logits[labels.offered].mean()) * labels.multi_label


def _biases(labels: Labels) -> tuple[np.ndarray, list[Prior]]:
    """The constant logits [biases, A] whose weights are sought too, and their priors."""
    answers = labels.right.shape[1]
    own = answers if labels.fixed and answers <= MOST_PROBED_CLASSES else 0
    rows = np.vstack([np.eye(own, answers), np.ones((int(labels.multi_label), answers))])
    return rows, [_BIAS] * own + [_OFFSET] * labels.multi_label


def _shares(labels: Labels, further_rows: float) -> np.ndarray:
    """A class with no example is taken to be as common as the others."""
    counts = labels.right.sum(0) * labels.fixed
    if not counts.any():
        return np.full(len(counts), 1 / (2 if labels.multi_label else len(counts)))
    counts = np.where(counts > 0, counts, counts[counts > 0].mean()) + further_rows
    return counts / (len(labels.right) + 2 * further_rows if labels.multi_label else counts.sum())


def _as_logits(shares: np.ndarray, multi_label: bool) -> np.ndarray:
    return np.asarray(np.log(shares / (1 - shares) if multi_label else shares * len(shares)))
