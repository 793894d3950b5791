"""What a task is: item → entailment pairs, and pair scores → answer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, cast

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.tasks.labels import is_label_set

# The order of the three classes everywhere in the package, whatever the checkpoint's own.
NLI_CLASSES = ("entailment", "neutral", "contradiction")
ENTAILMENT, NEUTRAL, CONTRADICTION = NLI_CLASSES
NOT_ENTAILMENT = "not_entailment"
NO_LABELS_YET = "the task has no labels yet; fit it on examples, or give labels=[...] (--label)"

# What an item and an answer are is each task's own business.
Item = Any
Answer = Any
Ranking = Literal["none", "log_odds", "margin"]


class Pair(NamedTuple):
    """One entailment question. `partial` says that the premise leaves some of the item out."""

    premise: str
    hypothesis: str
    partial: bool = False


class Claim(Pair):
    """A pair that a few sentences of a document decide. `premise` is read where none are sought.

    Attributes:
        document: the text to search.
        sentences: how many to take. None takes those that bear on the hypothesis, and only from a
            premise that is too long to read whole.
    """

    document: str
    sentences: int | None

    @classmethod
    def of(cls, pair: Pair, document: str | None = None, sentences: int | None = None) -> "Claim":
        claim = cls(*pair)
        claim.document, claim.sentences = document or pair.premise, sentences
        return claim


def entailment_log_odds(log_probs: np.ndarray) -> np.ndarray:
    """log p(e) − log(p(n) + p(c)): [..., 3] → [...]."""
    return log_probs[..., 0] - np.logaddexp(log_probs[..., 1], log_probs[..., 2])


def entailment_margin(log_probs: np.ndarray) -> np.ndarray:
    """log p(e) − log p(c): [..., 3] → [...]. Ranks rival claims about one passage."""
    return log_probs[..., 0] - log_probs[..., 2]


class _OnInstances:
    """A default that a user's dataclass does not take for that of its own field of this name."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __get__(self, instance: object, owner: type) -> object:
        if instance is None:
            raise AttributeError("only an instance of a task has this")
        return self._value


class Task:
    """Subclass this, and write `pairs` and `answers`.

    The other methods suit a task with one pair for each answer. Raise `InputError` for an item or
    a label that cannot be used; the caller adds the row.

    Attributes:
        kind: the name that files and saved models know a built-in task by.
        multi_label: whether any number of answers may be right, each with its own log-odds.
        pair_ranking: how `scores` compares an item's pairs, so that training does likewise.
        answer_field: what holds the answer, in a record and in a file.
    """

    kind: ClassVar[str] = cast(str, _OnInstances("custom"))
    multi_label: bool = cast(bool, _OnInstances(False))
    pair_ranking: ClassVar[Ranking] = "log_odds"
    answer_field: ClassVar[str] = "label"

    def pairs(self, item: Item) -> Sequence[Pair]:
        """The entailment questions that decide `item`."""
        raise InputError(f"{type(self).__name__} has no method pairs(item); write one")

    def answers(self, item: Item) -> Sequence[Answer]:
        """The answers that `item` can have."""
        raise InputError(f"{type(self).__name__} has no method answers(item); write one")

    def scores(self, item: Item, log_probs: np.ndarray) -> np.ndarray:
        """[pairs, 3] log-probabilities → one logit for each answer; the highest wins."""
        return entailment_log_odds(log_probs)

    def targets(self, item: Item, label: Answer) -> Sequence[str]:
        """Each pair's class when `label` is right: an NLI class, or "not_entailment"."""
        answers = list(self.answers(item))
        right = list(label) if self.multi_label and is_label_set(label) else [label]
        for one in right:
            if one not in answers:
                raise InputError(f"the label {one!r} is not one of {answers!r}; use one of those")
        return [ENTAILMENT if answer in right else NOT_ENTAILMENT for answer in answers]

    def resolve(self, item: Item, label: Any) -> Answer:
        """The answer that a user's `label` means. By default it must be spelt as the answer is."""
        self.targets(item, label)
        return label

    def remarks(self, item: Item, label: Answer) -> Iterable[str]:
        """What to tell the user of an example that is usable, but may not be as they meant."""
        return ()

    def answer_in(self, record: Mapping[str, Any]) -> Answer:
        """What `predict` gives for an item with this record."""
        return record[self.answer_field]

    def without_examples(self, label: Answer) -> str:
        """What becomes of a label that has no example."""
        return "only the wording counts"

    def classes_in(self, label: Answer) -> list[Any]:
        """The answers that an example with this `label` is an example of."""
        return list(label) if is_label_set(label) else [label]

    def with_labels(self, labels: Iterable[Any]) -> "Task":
        """The task to fit, given the training `labels`. By default they change nothing."""
        return self

    def fixed_answers(self) -> list[Answer] | None:
        """The answers that all items share, or None where each brings its own.

        By default they are shared if `answers` can give them without an item.
        """
        try:
            return list(self.answers(None))
        except Exception:  # A task that reads its item may raise anything for a missing one.
            return None

    @property
    def labels_by_name(self) -> bool:
        """Whether a label maps names, of fields or of questions, to their answers."""
        return self.answer_field in ("fields", "answers")

    def needs_three_classes(self) -> bool:
        """Whether `scores` is of no use unless the model tells neutral from contradiction."""
        return False

    def needs_examples(self) -> bool:
        """Whether the answers have no bearing on entailment, so that only the probe can learn."""
        return False

    def term_names(self) -> tuple[str, ...]:
        """The terms of `inference.terms` that a fit solves for, each where it can apply."""
        return "entailment", "probe", "pair_probe"

    def extra_fields(self, probabilities: np.ndarray) -> dict[str, float]:
        """What an answer's record holds beside its label, given each answer's probability."""
        return {}


def check_task(given: object) -> Task:
    if not isinstance(given, Task):
        raise InputError(
            f"the task is {given!r}; give one such as tasks.Classification(), "
            "or an instance of your own subclass of tasks.Task"
        )
    return given
