"""A linear head on a text's vector, solved from the examples or from a teacher's logits.

Axes: C labels, D encoder width.
"""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Reads
from ufo_jax.tasks.base import Task

TEXT_PROBE, TAUGHT = "text_probe", "taught"


@dataclasses.dataclass(frozen=True, eq=False)
class TextProbe:
    kind: ClassVar[str] = TEXT_PROBE

    centre: np.ndarray  # [D]
    own: np.ndarray  # [C, D + 1]
    tuned: bool = False  # Whether it reads the encoder with its adaptation

    @property
    def reads(self) -> Reads:
        return ("tuned text",) if self.tuned else ("text",)

    def logits(self, task: Task, batch: Sequence[Features]) -> np.ndarray:
        embeddings = (row.embedding for row in batch if row.embedding)
        means = [(own.tuned if self.tuned else own.windows).mean(0) for own in embeddings]
        return text_inputs(unit(np.array(means)), self.centre) @ self.own.T


def text_inputs(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.pad(unit(vectors - centre), ((0, 0), (0, 1)), constant_values=1)
