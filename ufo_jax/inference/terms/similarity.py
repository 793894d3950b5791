"""How alike a pair's two texts are, which decides duplicates and relevance where entailment cannot.

Axes: P pairs of one item, A its answers, M measures of `features.with_similarity`.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Reads
from ufo_jax.inference.terms.probe import supporting_pairs
from ufo_jax.tasks.base import Task

SIMILARITY = "similarity"


@dataclasses.dataclass(frozen=True, eq=False)
class Similarity:
    """An answer counts by the pairs that support it or, where no pair does, by `own` weights."""

    kind: ClassVar[str] = SIMILARITY
    reads: ClassVar[Reads] = ("pairs", "similarity")

    centre: np.ndarray  # [M]
    spread: np.ndarray  # [M]
    own: np.ndarray | None = None  # [A, M + 1]

    def measures(self, features: Features) -> np.ndarray:
        """[P, M], scaled by the examples."""
        return (np.asarray(features.similarity) - self.centre) / self.spread

    def logits(self, task: Task, batch: Sequence[Features]) -> Iterator[np.ndarray]:
        for features in batch:
            if self.own is not None:
                yield self.own @ np.append(self.measures(features).mean(0), 1)
            else:
                support = supporting_pairs(task, features)
                yield support @ self.measures(features).mean(1) / np.maximum(support.sum(1), 1)
