"""Logits that no item changes: a bias for each label, or the labels' log-shares."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Reads, rows_by_name
from ufo_jax.tasks.base import Task

# The text's bias serves where entailment does not read it. The prior is of unlabelled texts.
BIAS, TEXT_BIAS, PRIOR = "bias", "text_bias", "prior"


@dataclasses.dataclass(frozen=True, eq=False)
class Constant:
    kind: ClassVar[str] = "constant"
    reads: ClassVar[Reads] = ()

    values: np.ndarray  # One for each label
    answers: Sequence[str] = ()  # Whose they are, where a task's labels can change

    def logits(self, task: Task, batch: Sequence[Features]) -> list[np.ndarray]:
        return [rows_by_name(self.values, self.answers, row.answers) for row in batch]
