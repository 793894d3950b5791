"""Mean token states, scaled by the examples.

Axes: T taps, D model width. Each tap has two means: of the whole pair, and of its hypothesis.
"""

from typing import Any, NamedTuple

import numpy as np

# A few examples misjudge a dimension's variance, so this many of average variance join them.
_VARIANCE_PRIOR = 4


class Standardizer(NamedTuple):
    """Centres and scales each dimension; both are [T, 2, D]."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, means: np.ndarray) -> "Standardizer":
        variance = means.var(0)
        variance += variance.mean(-1, keepdims=True) * _VARIANCE_PRIOR / len(means)
        return cls(means.mean(0), np.sqrt(variance + 1e-8))

    def __call__(self, means: Any) -> Any:
        """[N, T, 2, D], in numpy or JAX → the same, of length 1, each mean counting equally."""
        scaled = (means - self.centre) / self.spread
        parts = self.centre.size // self.centre.shape[-1]
        return scaled / (parts * (scaled**2).sum(-1, keepdims=True) + 1e-2) ** 0.5
