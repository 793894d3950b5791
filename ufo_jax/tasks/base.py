"""What a task is: item → entailment pairs, and pair scores → answer."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from ufo_jax.errors import InputError

# The order of the three classes everywhere in the package, whatever the checkpoint's own.
NLI_CLASSES = ("entailment", "neutral", "contradiction")
ENTAILMENT, NEUTRAL, CONTRADICTION = NLI_CLASSES
NOT_ENTAILMENT = "not_entailment"


class Pair(NamedTuple):
    """One entailment question. `partial` says that the premise leaves some of the item out."""

    premise: str
    hypothesis: str
    partial: bool = False


def entailment_log_odds(log_probs: np.ndarray) -> np.ndarray:
    """log p(e) − log(p(n) + p(c)): [..., 3] → [...]."""
    return log_probs[..., 0] - np.logaddexp(log_probs[..., 1], log_probs[..., 2])


def entailment_margin(log_probs: np.ndarray) -> np.ndarray:
    """log p(e) − log p(c): [..., 3] → [...]. Ranks rival claims about one passage."""
    return log_probs[..., 0] - log_probs[..., 2]


@runtime_checkable
class Task(Protocol):
    """Subclass this, and write `pairs` and `answers`.

    The other two methods suit a task with one pair for each answer. Raise `InputError` for an
    item or a label that cannot be used; the caller adds the row.
    """

    def pairs(self, item: Any) -> Sequence[Pair]:
        """The entailment questions that decide `item`."""

    def answers(self, item: Any) -> Sequence[Any]:
        """The answers that `item` can have."""

    def scores(self, item: Any, log_probs: np.ndarray) -> np.ndarray:
        """[pairs, 3] log-probabilities → one logit for each answer; the highest wins."""
        return entailment_log_odds(log_probs)

    def targets(self, item: Any, label: Any) -> Sequence[str]:
        """Each pair's class when `label` is right: an NLI class, or "not_entailment"."""
        answers = list(self.answers(item))
        if label not in answers:
            raise InputError(f"the label {label!r} is not one of {answers!r}; use one of those")
        return [ENTAILMENT if answer == label else NOT_ENTAILMENT for answer in answers]
