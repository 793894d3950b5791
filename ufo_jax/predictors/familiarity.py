"""Whether a text is like the examples at all, which confidence among the labels cannot say.

A text's closeness is its cosine with the nearest label's centre. It is set against that of the
examples themselves, each measured without it.

Axes: N examples, T texts, C labels, D encoder width.
"""

from typing import NamedTuple, Self

import numpy as np

from ufo_jax.predictors.class_means import ClassMeans
from ufo_jax.runtime.encoder_spec import unit

FAMILIAR = 0.5
_TURNED_AWAY = 0.05  # The share of texts like the examples that fall below FAMILIAR.
_LEAST_SPREAD = 1e-3


class Familiarity(NamedTuple):
    centres: np.ndarray  # [C, D], of each label's examples and hypothesis
    held_out: np.ndarray  # [N], the examples' closeness
    owners: np.ndarray  # [N], the examples' labels

    @classmethod
    def of(cls, means: ClassMeans) -> Self:
        def centres(used: np.ndarray) -> np.ndarray:
            return unit(means.membership[used].T @ means.vectors[used] + means.names)

        held_out = np.zeros(len(means.vectors), np.float32)
        for fold in np.unique(means.folds):
            held = means.folds == fold
            held_out[held] = (means.vectors[held] @ centres(~held).T).max(1)
        return cls(centres(means.folds >= 0), held_out, means.first_labels.astype(np.int32))

    def __call__(
        self, vectors: np.ndarray, other: int | None = None, lead: float = np.inf
    ) -> np.ndarray:
        """[T, D] → [T], from 0 to 1.

        Args:
            vectors: of the texts.
            other: a label that stands for no class, and is left out.
            lead: by how much the cosine with the nearest example of a class exceeds that with the
                nearest example of `other`. Below 0, a text is not familiar.
        """
        from scipy.special import ndtr, stdtrit  # Slow to import, and seldom needed.

        closeness = (vectors @ self.centres[np.arange(len(self.centres)) != other].T).max(1)
        usual = self.held_out[(self.owners != other) & (self.owners >= 0)]
        if (count := len(usual)) < 2:  # One example says nothing of how far texts may stray.
            return np.ones(len(vectors))
        spread = max(usual.std(ddof=1), _LEAST_SPREAD)
        floor = usual.mean() + spread * stdtrit(count - 1, _TURNED_AWAY) * np.sqrt(1 + 1 / count)
        return ndtr(np.minimum(closeness - floor, lead) / spread)
