"""The conversions and decision rules of Yin et al. 2020, for the `paper` recipe."""

from dataclasses import dataclass

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.tasks.base import Item, Pair
from ufo_jax.tasks.choice import Exam, MultipleChoice, as_written
from ufo_jax.tasks.coreference import Coreference, read_mention
from ufo_jax.tasks.entailment import Entailment


@dataclass(frozen=True)
class PaperEntailment(Entailment):
    """A two-way task is decided by the highest of the three classes."""

    questions: bool = False

    def needs_three_classes(self) -> bool:
        return True

    def scores(self, item: Item, log_probs: np.ndarray) -> np.ndarray:
        if self.three_way:
            return log_probs[0]
        return np.array([log_probs[0, 0], log_probs[0, 1:].max()])


@dataclass(frozen=True)
class PaperChoice(MultipleChoice):
    """The whole story is the premise, and the likeliest entailment wins."""

    sentences: int | None = None

    def scores(self, item: Item, log_probs: np.ndarray) -> np.ndarray:
        return log_probs[:, 0]

    def _exam(self, item: Item) -> Exam:
        return as_written(item)


@dataclass(frozen=True)
class PaperCoreference(Coreference):
    """The hypothesis is the whole passage with the name put in; it must pass `threshold`."""

    threshold: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise InputError(f"threshold is {self.threshold!r}; give a number between 0 and 1")

    def pairs(self, item: Item) -> list[Pair]:
        text, start, end, candidates = read_mention(item)
        ending = "'s" if text[start:end].lower() in ("his", "her") else ""
        return [Pair(text, f"{text[:start]}{name}{ending}{text[end:]}") for name in candidates]

    def scores(self, item: Item, log_probs: np.ndarray) -> np.ndarray:
        return np.append(log_probs[:, 0], np.log(self.threshold))
