"""Whether a text is like the examples at all, which confidence among the labels cannot say.

A text's closeness is set against that of the examples themselves, each measured without it.

Axes: N examples, T texts, C labels, D encoder width.
"""

from typing import NamedTuple, Self

import numpy as np

from ufo_jax.predictors.class_means import ClassMeans
from ufo_jax.runtime.encoder_spec import unit

FAMILIAR = 0.5
# Chosen on cuts of training sets.
_TURNED_AWAY = 0.05  # The share of texts like the examples that fall below FAMILIAR.
_DIRECTION_WEIGHT = 0.7
_LEAST_SPREAD = 1e-3


class Familiarity(NamedTuple):
    """Closeness has two parts: the cosine with the nearest centre, and the highest similarity."""

    centres: np.ndarray  # [C, D], of each label's examples and hypothesis
    held_out: np.ndarray  # [N, 2], the examples' closeness
    owners: np.ndarray  # [N], the examples' labels

    @classmethod
    def of(cls, means: ClassMeans) -> Self:
        def centres(used: np.ndarray) -> np.ndarray:
            return unit(means.membership[used].T @ means.vectors[used] + means.names)

        cosines = np.zeros(len(means.vectors))
        for fold in np.unique(means.folds):
            held = means.folds == fold
            cosines[held] = (means.vectors[held] @ centres(~held).T).max(1)
        held_out = np.stack([cosines, means.held_out_similarity.max(1)], 1, dtype=np.float32)
        return cls(centres(means.folds >= 0), held_out, means.first_labels.astype(np.int32))

    def __call__(
        self,
        vectors: np.ndarray,
        similarity: np.ndarray,
        other: int | None = None,
        lead: np.ndarray | None = None,
    ) -> np.ndarray:
        """[T], from 0 to 1.

        Args:
            vectors: [T, D].
            similarity: [T, C].
            other: a label that stands for no class, and is left out.
            lead: [T], by how much the cosine with the nearest example of a class exceeds that
                with the nearest example of `other`. Below 0, a text is not familiar.
        """
        from scipy.special import ndtr, stdtrit  # Slow to import, and seldom needed.

        classes = np.arange(len(self.centres)) != other
        closeness = np.stack([vectors @ self.centres.T, similarity], -1)[:, classes].max(1)
        usual = self.held_out[(self.owners != other) & (self.owners >= 0)]
        if (count := len(usual)) < 2:  # One example says nothing of how far texts may stray.
            return np.ones(len(vectors))
        spread = np.maximum(usual.std(0, ddof=1), _LEAST_SPREAD)
        # Any text points the way of one of two labels; of one of many, only a familiar text does.
        weights = np.array([1, _DIRECTION_WEIGHT * max(0, 1 - 2 / classes.sum())]) / spread
        usual = usual @ weights
        distance = (closeness @ weights - usual.mean()) / max(usual.std(ddof=1), _LEAST_SPREAD)
        margin = distance - stdtrit(count - 1, _TURNED_AWAY) * np.sqrt(1 + 1 / count)
        return ndtr(margin if lead is None else np.minimum(margin, lead / spread[0]))
