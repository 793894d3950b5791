"""Logits that no item changes: the labels' log-shares, or an offset."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Reads
from ufo_jax.tasks.base import Task

PRIOR, OFFSET = "prior", "offset"


@dataclasses.dataclass(frozen=True, eq=False)
class Constant:
    kind: ClassVar[str] = "constant"
    reads: ClassVar[Reads] = ()

    values: np.ndarray  # One for each label

    def logits(self, task: Task, batch: Sequence[Features]) -> list[np.ndarray]:
        return [self.values] * len(batch)
