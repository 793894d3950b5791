"""Several questions of one text. Each is a task of its own, with its own examples."""

import dataclasses
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from ufo_jax.errors import InputError, ItemError, about
from ufo_jax.tasks.base import Item, Pair, Task
from ufo_jax.tasks.items import is_absent, read_fields, read_text
from ufo_jax.tasks.labels import LabelIndex, label_key, listing


class _Unasked(str):
    """No label, in a row that is there for its other questions."""


UNASKED = _Unasked()
_KINDS = ("classification", "extraction", "fields")


@dataclasses.dataclass(frozen=True, init=False)
class Questions(Task):
    """Items are texts. An example's label maps the questions that it answers to their labels.

    >>> Questions(intent=Classification(), urgency=Classification(ordinal=True))
    >>> Questions({"order number": Extraction()})
    """

    kind: ClassVar[str] = "questions"
    answer_field: ClassVar[str] = "answers"

    questions: Mapping[str, Task] = dataclasses.field(hash=False)

    def __init__(self, questions: Mapping[str, Task] | Task | None = None, **named: Task) -> None:
        if not isinstance(questions, Mapping | None):  # A question that is named "questions"
            questions = {"questions": questions}
        object.__setattr__(self, "questions", {**(questions or {}), **named})
        if not self.questions:
            raise InputError(
                "there is no question; give some, as Questions(topic=Classification())"
            )
        for name, task in self.questions.items():
            if not (isinstance(name, str) and name.strip()):
                raise InputError(f"a question is named {name!r}; give it a name in words")
            is_own = isinstance(task, Task) and "kind" in vars(type(task)) and task.kind in _KINDS
            if not is_own:
                raise InputError(
                    f"the question {name!r} is a {type(task).__name__}; give "
                    "tasks.Classification(), tasks.Extraction() or tasks.Fields()"
                )
            if columns := getattr(task, "columns", None):
                raise InputError(
                    f"the question {name!r} reads {listing(columns)}, but questions share the text "
                    "alone; take that out of its wording, or fit a model for it alone"
                )
        if len(set(map(label_key, self.questions))) < len(self.questions):
            raise InputError(f"the questions repeat: {listing(self.questions)}; give each once")

    def text(self, item: Item) -> str:
        return read_text(read_fields(item, ("text",)), "text")

    def pairs(self, item: Item) -> list[Pair]:
        """They only tell one item from another. Each question makes those that are scored."""
        return [Pair(self.text(item), "")]

    def answers(self, item: Item = None) -> list[str]:
        return list(self.questions)

    def fixed_answers(self) -> None:
        return None

    def term_names(self) -> tuple[str, ...]:
        return ()

    def by_question(self, rows: Iterable[Any]) -> dict[str, list[Any]]:
        """Each question's label in every row, which is missing where the row does not answer it."""
        read = []
        for index, row in enumerate(rows):
            try:
                read.append(self._answered(row))
            except InputError as error:
                raise ItemError(index, str(error)) from None
        return {
            name: [row.get(name, UNASKED) if row else None for row in read]
            for name in self.questions
        }

    def resolve(self, item: Item, label: Any) -> dict[str, Any]:
        answers = {}
        for name, given in self._answered(label).items():
            with about(name):
                answers[name] = self.questions[name].resolve(item, given)
        return answers

    def with_labels(self, labels: Iterable[Any]) -> "Questions":
        learnt = {}
        for name, column in self.by_question(labels).items():
            with about(name):
                learnt[name] = self.questions[name].with_labels(column)
        return Questions(learnt)

    def _answered(self, row: Any) -> dict[str, Any]:
        if is_absent(row):
            return {}
        if not hasattr(row, "items"):
            raise InputError(
                f"the label is {reprlib.repr(row)}; give a mapping from {listing(self.questions)} "
                "to their labels"
            )
        names, answered = LabelIndex(self.answers()), {}
        for key, label in row.items():
            if (place := names.find(key)) is None:
                raise InputError(f"there is no question {key!r}; use {listing(self.questions)}")
            if not is_absent(label):
                answered[names.labels[place]] = label
        return answered


def has_classes(question: Task) -> bool:
    """Otherwise it asks for spans."""
    return question.answer_field == "label"
