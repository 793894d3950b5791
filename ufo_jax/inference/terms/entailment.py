"""Entailment's own opinion: the task's scores of its pairs."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Reads
from ufo_jax.tasks.base import Task

ENTAILMENT = "entailment"


@dataclasses.dataclass(frozen=True)
class EntailmentScores:
    kind: ClassVar[str] = ENTAILMENT
    reads: ClassVar[Reads] = ("pairs",)

    def logits(self, task: Task, batch: Sequence[Features]) -> list[np.ndarray]:
        return [np.asarray(one.task_scores) for one in batch]
