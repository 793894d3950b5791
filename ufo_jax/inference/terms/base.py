"""A model's logits are a weighted sum of named terms."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar, Literal, Protocol

import numpy as np

from ufo_jax.inference.features import Features
from ufo_jax.tasks.base import Answer, Task

# Each term's weight: one number, or one for each label.
Weights = Mapping[str, float | np.ndarray]
Reads = tuple[Literal["text", "tuned text", "pairs", "link", "similarity", "words"], ...]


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


def rows_by_name(rows: np.ndarray, names: Sequence[str], answers: Sequence[Answer]) -> np.ndarray:
    """A user's task may come back from a save with its answers changed. A new one gets zeros."""
    if not names or (wanted := list(map(str, answers))) == list(names):
        return rows
    known = dict(zip(names, rows, strict=True))
    if len(wanted) == len(rows) and known.keys().isdisjoint(wanted):
        return rows  # They are objects without a lasting name.
    return np.array([known.get(answer, 0 * rows[0]) for answer in wanted])
