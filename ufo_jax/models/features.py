"""The feature that examples teach through: mean token states, some layers below the top.

Axes: T taps, D model width. Each tap has two means: of the whole pair, and of its hypothesis.
"""

from typing import NamedTuple, TypeVar

import jax
import numpy as np

from ufo_jax.models.family import Architecture

ArrayT = TypeVar("ArrayT", np.ndarray, jax.Array)
# On dev data the lower suits a new domain or task best, and the higher data like MNLI's.
# Saved models rely on these, so changing them needs a new format version.
_SHARES_OF_DEPTH = (2 / 3, 5 / 6)
# A few examples misjudge a dimension's variance, so this many of average variance join them.
_VARIANCE_PRIOR = 4


def taps_of(architecture: Architecture) -> tuple[int, ...]:
    """How many layers lie below each tap. The last layer runs for first tokens only."""
    layers = architecture.layers
    return tuple(sorted({min(layers - 1, round(share * layers)) for share in _SHARES_OF_DEPTH}))


class Standard(NamedTuple):
    """Centres and scales each dimension by the examples; both are [T, 2, D]."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, means: np.ndarray) -> "Standard":
        variance = means.var(0)
        variance += variance.mean(-1, keepdims=True) * _VARIANCE_PRIOR / len(means)
        return cls(means.mean(0), np.sqrt(variance + 1e-8))

    def __call__(self, means: ArrayT) -> ArrayT:
        """[N, T, 2, D] → the same, of length 1 in all, with each of the means counting equally."""
        scaled = (means - self.centre) / self.spread
        parts = self.centre.size // self.centre.shape[-1]
        return scaled / (parts * (scaled**2).sum(-1, keepdims=True) + 1e-2) ** 0.5
