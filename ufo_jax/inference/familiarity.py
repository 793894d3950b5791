"""Whether a text is like the examples at all, which confidence among the labels cannot say.

A text's closeness to a label is its cosine with the label's centre, plus how far it points that
label's way and not another's. The first tells another subject, and the second a new class on the
same one. The best is set against that of the examples themselves, each measured without it.

It keeps only sums over labels. A covariance or a nearest example would give single texts back.

Axes: N examples, T texts, C labels, D encoder width.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ufo_jax.inference.arithmetic import unit

FAMILIAR = 0.5
_TURNED_AWAY = 0.06  # The share of texts like the examples that fall below FAMILIAR.
_LEAST_SPREAD = 1e-3


class Familiarity(NamedTuple):
    """Each limit is given without each label in turn, and last with them all."""

    centres: np.ndarray  # [C, D], of each label's examples and hypothesis
    sizes: np.ndarray  # [C], the labels' numbers of examples
    floors: np.ndarray  # [C + 1], the least closeness that is familiar
    spreads: np.ndarray  # [C + 1]
    middle: np.ndarray | None = None  # [D]; an earlier release's model has neither
    directions: np.ndarray | None = None  # [C, D], from the middle

    @classmethod
    def of(cls, centres: np.ndarray, held_out: np.ndarray, owners: np.ndarray) -> Self:
        """From the examples' closeness [N] and labels [N], which are −1 for none."""
        from scipy.special import stdtrit  # An exported model has no scipy, and needs none.

        floors, spreads = np.full(len(centres) + 1, -np.inf), np.ones(len(centres) + 1)
        for other in range(len(floors)):
            usual = held_out[(owners != other) & (owners >= 0)]
            if (count := len(usual)) > 1:  # One example says nothing of how far texts may stray.
                spreads[other] = max(usual.std(ddof=1), _LEAST_SPREAD)
                stray = stdtrit(count - 1, _TURNED_AWAY) * np.sqrt(1 + 1 / count)
                floors[other] = usual.mean() + spreads[other] * stray
        sizes = np.bincount(owners[owners >= 0], minlength=len(centres))
        return cls(centres, sizes, floors, spreads)

    def __call__(self, vectors: np.ndarray, other: int | None = None) -> np.ndarray:
        """[T, D] → [T], from 0 to 1.

        Args:
            vectors: of the texts.
            other: a label that stands for no class, and is left out.
        """
        place = len(self.centres) if other is None else other
        if np.isinf(self.floors[place]):
            return np.ones(len(vectors))
        to_each = vectors @ self.centres.T
        if self.directions is not None:
            to_each = to_each + unit(vectors - self.middle) @ self.directions.T
        closeness = to_each[:, np.arange(len(self.centres)) != place].max(1)
        scores = (closeness - self.floors[place]) / self.spreads[place]
        return np.array([math.erfc(-score / math.sqrt(2)) / 2 for score in scores])
