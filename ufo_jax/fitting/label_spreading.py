"""Guessing the labels of unlabelled texts, so that they can join the examples.

A text starts with the model's own belief, and then takes on its neighbours' (label spreading, Zhou
et al. 2004). The model alone would only confirm its mistakes; the neighbours are what is new.

Axes: N examples, U unlabelled texts, C labels, D encoder width.
"""

from collections.abc import Callable

import numpy as np

from ufo_jax.inference.arithmetic import probabilities, unit
from ufo_jax.inference.terms.prototypes import Prototypes

# Chosen on cuts of training sets.
_NEIGHBOURS = 5
_NEIGHBOURS_SHARE = 0.6  # Of a text's belief; the rest stays the model's.
_ROUNDS = 10
_SHARPNESS = 3  # Averaging blurs the beliefs, and blurred beliefs pull the class means together.
_PRIOR_TEXTS = 10  # For each class, added to those counted.
_CHANCE_IMBALANCE = 2.0  # The model's own mistakes move a class's share by up to this factor.
_ROWS_AT_ONCE = 512


class LabelSpreading:
    """`logits` turns the texts' similarities [U, C] into the model's logits."""

    def __init__(
        self,
        examples: np.ndarray,
        vectors: np.ndarray,
        logits: Callable[[np.ndarray], np.ndarray],
        multi_label: bool,
    ) -> None:
        import scipy.sparse  # Slow to import, and predicting needs none of it.

        self.vectors, self._logits, self._multi_label = vectors, logits, multi_label
        nearest = _nearest(np.vstack([examples, vectors]))
        size, each = nearest.shape
        ends = np.repeat(np.arange(size), each), nearest.ravel()
        links = scipy.sparse.csr_array((np.ones(nearest.size, np.float32), ends), (size, size))
        self._links = (links + links.T)[len(examples) :]

    def guess(self, membership: np.ndarray, used: np.ndarray, prototypes: Prototypes) -> np.ndarray:
        """[U, C], given the labels [N, C] and the prototypes of the examples that `used` marks."""
        similarity = prototypes.similarities(self.vectors)
        beliefs = own = probabilities(self._logits(similarity), self._multi_label)
        known = membership * used[:, None]
        neighbours = np.maximum(self._links @ np.r_[used, np.ones(len(own))], 1)[:, None]
        for _ in range(_ROUNDS):
            around = self._links @ np.vstack([known, beliefs]) / neighbours
            beliefs = _NEIGHBOURS_SHARE * around + (1 - _NEIGHBOURS_SHARE) * own
        sharp = beliefs**_SHARPNESS
        rest = sharp + (1 - beliefs) ** _SHARPNESS if self._multi_label else sharp.sum(1)[:, None]
        return (sharp / rest).astype(np.float32)


def log_prior(beliefs: np.ndarray, mix: np.ndarray | float = 1.0) -> np.ndarray:
    """[U, C] → [C]: as much of the departure from `mix` as the model's mistakes cannot explain."""
    counts, expected = beliefs.sum(0) + _PRIOR_TEXTS, mix * np.ones(beliefs.shape[1])
    imbalance = np.log(counts / counts.sum() / (expected / expected.sum()))
    chance = np.log(_CHANCE_IMBALANCE)
    return (imbalance - imbalance.clip(-chance, chance)).astype(np.float32)


def _nearest(vectors: np.ndarray) -> np.ndarray:
    vectors = unit(vectors - vectors.mean(0))
    count, found = min(_NEIGHBOURS, len(vectors) - 1), []
    for first in range(0, len(vectors), _ROWS_AT_ONCE):
        distance = -vectors[first : first + _ROWS_AT_ONCE] @ vectors.T
        np.fill_diagonal(distance[:, first:], np.inf)
        found.append(np.argpartition(distance, count)[:, :count])
    return np.vstack(found)
