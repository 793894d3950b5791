"""What a user says of a file and its task, by the command's flags or by a config's fields."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from ufo_jax.errors import InputError, ItemError
from ufo_jax.files import FileExamples, Item, Labels, read_descriptions, read_examples
from ufo_jax.files.items import ReadingOptions
from ufo_jax.files.label_checks import check_single_labels
from ufo_jax.files.table import Origin
from ufo_jax.tasks import Classification, Extraction, Relation, Task
from ufo_jax.tasks.registry import KINDS
from ufo_jax.tasks.templates import check_template, columns_named

_NAMED_LABELS = ("classification", "relation", "extraction")
# The kinds of task that each flag applies to.
TASK_FLAGS = {
    "label": _NAMED_LABELS,
    "template": ("classification", "relation"),
    "describe": _NAMED_LABELS,
    "descriptions": _NAMED_LABELS,
    "multi_label": ("classification",),
    "encoder": ("classification",),
    "ordinal": ("classification",),
    "symmetric": ("entailment",),
    "positive": ("entailment",),
    "none_label": ("relation",),
}


class Labelled(NamedTuple):
    """A file's examples and their task, checked against each other before any model loads."""

    examples: FileExamples
    task: Task
    truths: list[Labels]  # each label as the task's own answer


@dataclasses.dataclass(frozen=True)
class TaskOptions:
    """Named as the flags are, and None where not given. `saved` is a saved model's task."""

    file: str
    task: str | None = None
    column: Sequence[tuple[str, str]] | None = None
    encoding: str | None = None
    label: Sequence[str] | None = None
    template: str | None = None
    describe: Sequence[tuple[str, str]] | None = None
    descriptions: str | None = None
    multi_label: bool | None = None
    encoder: str | None = None
    ordinal: bool | None = None
    symmetric: bool | None = None
    positive: str | None = None
    none_label: str | None = None
    saved: Task | None = None
    saved_columns: Mapping[str, str] | None = None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        return cls(**given(values, [field.name for field in dataclasses.fields(cls)]))

    @property
    def file_name(self) -> str:
        return "standard input" if self.file == "-" else self.file

    @property
    def columns(self) -> dict[str, str]:
        return _unique("--column", self.column or [])

    def reading(self) -> ReadingOptions:
        """The keyword arguments of `open_items` and `read_examples`."""
        return {
            "task": self.saved or self.task,
            "columns": self.columns,
            "remembered": self.saved_columns,
            "slots": () if self.saved else self._slots(),
            "multi_label": bool(self.multi_label),
            "labels": self.label,
            "ordinal": bool(self.ordinal),
            "encoding": self.encoding,
        }

    def _slots(self) -> tuple[str, ...]:
        """The columns that the wording reads, unless it is a relation's."""
        named = columns_named([self.template or "", *self._described.values()])
        is_relation = self.task is None and {"head", "tail"} <= {*named}
        is_span = self.task is None and named == ("span",)
        if not named or is_relation or is_span or self.task not in (None, "classification"):
            return ()
        if self.template is not None:
            check_template(self.template)  # "{x}" lacks the label, whether or not x is a column.
        return named

    @functools.cached_property
    def _described(self) -> dict[str, str]:
        if self.descriptions == "-" == self.file:
            raise InputError("FILE and --descriptions cannot both be standard input; name a file")
        read = (
            {} if self.descriptions is None else read_descriptions(self.descriptions, self.encoding)
        )
        return read | _unique("--describe", self.describe or [])

    def build_task(self, kind: str) -> Task:
        for name in given(vars(self), TASK_FLAGS):
            if kind not in TASK_FLAGS[name]:
                raise InputError(
                    f"{spelled(name)} is for {' and '.join(TASK_FLAGS[name])}, but "
                    f"{self.file_name} is read as {kind}; leave it out, or choose with --task"
                )
        settings = given(vars(self), TASK_FLAGS.keys() - {"label", "describe", "descriptions"})
        if settings.get("encoder", "").lower() == "none":
            settings["encoder"] = None
        if self.label:
            if not all(label.strip() for label in self.label):
                raise InputError("a --label is empty; give it a name")
            if len(self.label) == 1 and not (
                self.multi_label or self.none_label or kind == "extraction"
            ):
                raise InputError("there is one --label; repeat the flag: --label A --label B")
            settings["labels"] = self.label
        if self._described:
            settings["descriptions"] = self._described
        return KINDS[kind](**settings)

    def zero_shot_task(self, kind: str) -> Task:
        """The task that the flags alone give. Without --label, the described labels are its own."""
        task = self.build_task(kind)
        if not (lacks_labels(task) and self._described):
            return task
        if isinstance(task, Extraction):
            return dataclasses.replace(task, labels=list(self._described))
        return task.with_labels(self._described)

    def learnt_task(self, examples: FileExamples) -> Task:
        """The task that the flags describe, with the file's labels."""
        task = self.build_task(examples.kind)
        if task.kind == "classification" and lacks_labels(task) and not task.multi_label:
            check_single_labels(examples.labels, examples.row_numbers, Origin(self.file_name))
        with self.naming_rows(examples):
            try:
                return task.with_labels(examples.labels)
            except ItemError:
                raise
            except InputError as error:
                raise InputError(f"{self.file_name}: {error}") from None

    def read_labelled(self) -> Labelled:
        examples = read_examples(self.file, **self.reading())
        return self.with_task(examples, self.saved or self.learnt_task(examples))

    def with_task(self, examples: FileExamples, task: Task) -> Labelled:
        truths = []
        with self.naming_rows(examples):
            for index, (item, label) in enumerate(
                zip(examples.items, examples.labels, strict=True)
            ):
                try:
                    check_item(task, item)
                    truths.append(task.resolve(item, label))
                except InputError as error:
                    raise ItemError(index, str(error)) from None
        return Labelled(examples, task, truths)

    @contextmanager
    def naming_rows(self, examples: FileExamples) -> Iterator[None]:
        """Turn an example's index into its row, which differs once rows have been skipped."""
        try:
            yield
        except ItemError as error:
            row = examples.row_numbers[error.index]
            raise InputError(f"{self.file_name}, row {row}: {error.reason}") from None


def given(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if values.get(name) is not None}


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def lacks_labels(task: Task) -> bool:
    return isinstance(task, Classification | Extraction | Relation) and task.labels is None


def check_item(task: Task, item: Item | None) -> None:
    # Any text can be classified, and a pair for each of hundreds of labels would be slow.
    if task.kind != "classification" and not lacks_labels(task):
        task.pairs(item)


def _unique(flag: str, pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name!r} twice; keep one")
    return values
