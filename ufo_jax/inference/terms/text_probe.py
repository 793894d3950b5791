"""A linear head on a text's vector, solved from the examples. Axes: C labels, D encoder width."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Reads
from ufo_jax.tasks.base import Task

TEXT_PROBE = "text_probe"


@dataclasses.dataclass(frozen=True, eq=False)
class TextProbe:
    kind: ClassVar[str] = TEXT_PROBE
    reads: ClassVar[Reads] = ("text",)

    centre: np.ndarray  # [D]
    own: np.ndarray  # [C, D + 1]

    def logits(self, task: Task, batch: Sequence[Features]) -> np.ndarray:
        vectors = np.array([one.embedding.vector for one in batch if one.embedding])
        return text_inputs(vectors, self.centre) @ self.own.T


def text_inputs(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.pad(unit(vectors - centre), ((0, 0), (0, 1)), constant_values=1)
