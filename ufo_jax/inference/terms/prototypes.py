"""How far a text points each label's way, under a sentence encoder.

Axes: N texts, C labels, D encoder width.
"""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Reads
from ufo_jax.tasks.base import Task

NAMES, PROTOTYPES, TUNED_PROTOTYPES = "names", "prototypes", "tuned_prototypes"


@dataclasses.dataclass(frozen=True, eq=False)
class Prototypes:
    kind: ClassVar[str] = PROTOTYPES

    centre: np.ndarray  # [D]
    directions: np.ndarray  # [C, D], of length 1 or less; zero with no example or wording.
    tuned: bool = False  # Whether they are of the encoder with its trained weights

    @property
    def reads(self) -> Reads:
        return ("tuned text",) if self.tuned else ("text",)

    def similarities(self, vectors: np.ndarray) -> np.ndarray:
        """[N, D] → [N, C]."""
        return unit(vectors - self.centre) @ self.directions.T

    def logits(self, task: Task, batch: Sequence[Features]) -> np.ndarray:
        """A long text counts for each label by the window where that is highest."""
        embeddings = (one.embedding for one in batch if one.embedding)
        windows = [one.tuned if self.tuned else one.windows for one in embeddings]
        starts = np.cumsum([0, *map(len, windows[:-1])])
        return np.maximum.reduceat(self.similarities(np.concatenate(windows)), starts)
