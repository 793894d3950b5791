"""A model's logits are a weighted sum of named terms."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Literal, Protocol

import numpy as np

from ufo_jax.inference.features import Features
from ufo_jax.tasks.base import Task

# Each term's weight: one number, or one for each label.
Weights = Mapping[str, float | np.ndarray]
Reads = tuple[Literal["text", "tuned text", "pairs", "link", "likeness", "words"], ...]


class Term(Protocol):
    """A frozen dataclass of arrays and JSON values, which is all that saving needs."""

    kind: ClassVar[str]

    @property
    def reads(self) -> Reads:
        """The features that must be filled in for it."""

    def logits(self, task: Task, batch: Sequence[Features]) -> Iterable[np.ndarray]:
        """For each item, one logit an answer."""


def weighted_sum(weights: Weights, logits: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.asarray(sum(weight * logits[name] for name, weight in weights.items()))
