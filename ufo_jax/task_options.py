"""What a user says of a file and its task, by the command's flags or by a config's fields."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from ufo_jax.errors import InputError, ItemError, about, notice_row, notices
from ufo_jax.files import FileExamples, Item, Labels, read_descriptions, read_examples
from ufo_jax.files.items import ItemStream
from ufo_jax.files.label_checks import check_single_labels
from ufo_jax.files.names import FINDING_ROLES, plain_name
from ufo_jax.files.opening import ReadingOptions
from ufo_jax.files.question_columns import examples_by_question, merged, open_questions
from ufo_jax.files.table import Origin
from ufo_jax.tasks import Classification, Extraction, Questions, Relation, Task
from ufo_jax.tasks.hierarchy import steps_of
from ufo_jax.tasks.labels import listing
from ufo_jax.tasks.registry import KINDS
from ufo_jax.tasks.templates import check_template, columns_named

_NAMED_LABELS = ("classification", "relation", "extraction", "fields")
# The kinds of task that each flag applies to.
TASK_FLAGS = {
    "label": _NAMED_LABELS,
    "template": ("classification", "relation"),
    "describe": _NAMED_LABELS,
    "descriptions": _NAMED_LABELS,
    "multi_label": ("classification",),
    "encoder": ("classification",),
    "ordinal": ("classification",),
    "hierarchy": ("classification",),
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
    hierarchy: str | None = None
    symmetric: bool | None = None
    positive: str | None = None
    none_label: str | None = None
    question: Mapping[str, Mapping[str, Any]] | None = None  # Each, with the flags that follow it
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

    @property
    def has_questions(self) -> bool:
        return bool(self.question) or isinstance(self.saved, Questions)

    def by_question(self) -> dict[str, "TaskOptions"]:
        """Each question's options, as if it were the file's only one."""
        saved = self.saved.questions if isinstance(self.saved, Questions) else {}
        asked = {name: {} for name in saved} if saved else self.question or {}
        named, remembered = (
            {plain_name(role): column for role, column in roles.items()}
            for roles in (self.columns, self.saved_columns or {})
        )
        if unknown := sorted(named.keys() - {"text", *map(plain_name, asked)}):
            raise InputError(f"--column cannot set {unknown[0]!r}; use text, or {listing(asked)}")
        found = {}
        for name, flags in asked.items():
            own = dataclasses.replace(self, **flags, question=None, saved=saved.get(name))
            by_class = (own.saved.kind if own.saved else own.task) in (None, "classification")
            column = (remembered | named).get(plain_name(name), name)
            text = [("text", named["text"])] if "text" in named else []
            is_nested = by_class and not (own.multi_label or own.ordinal)
            found[name] = dataclasses.replace(
                own,
                column=[*text, ("label" if by_class else "fields", column)],
                saved_columns={role: remembered[role] for role in remembered.keys() & {"text"}},
                encoder=own.encoder if by_class else None,
                hierarchy=own.hierarchy if is_nested else None,
            )
        return found

    def open_questions(self) -> dict[str, ItemStream]:
        return open_questions(
            self.file, {n: own.reading() for n, own in self.by_question().items()}
        )

    def read_by_question(
        self, streams: Mapping[str, ItemStream] | None = None
    ) -> dict[str, tuple["TaskOptions", FileExamples]]:
        """Some may have no examples. Each has only the flags that suit what its column holds."""
        found, options = {}, self.by_question()
        for name, examples in examples_by_question(streams or self.open_questions()).items():
            own = options[name]
            if examples.kind != "classification":
                own = dataclasses.replace(own, encoder=None, hierarchy=None)
            elif own.hierarchy and not own.label:
                is_nested = any(
                    len(steps_of(label, own.hierarchy)) > 1 for label in examples.labels
                )
                own = own if is_nested else dataclasses.replace(own, hierarchy=None)
            found[name] = own, examples
        if self.hierarchy and not any(own.hierarchy for own, _ in found.values()):
            notices.warning("no label holds %r, so there is no hierarchy", self.hierarchy)
        return found

    def reading(self) -> ReadingOptions:
        """The keyword arguments of `open_items` and `read_examples`."""
        asked = self.zero_shot_task("") if self.question and not self.saved else self.task
        return {
            "task": self.saved or asked,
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
                self.multi_label or self.none_label or kind in FINDING_ROLES
            ):
                raise InputError("there is one --label; repeat the flag: --label A --label B")
            settings["labels"] = self.label
        if self._described:
            settings["descriptions"] = self._described
        return KINDS[kind](**settings)

    def zero_shot_task(self, kind: str) -> Task:
        """The task that the flags alone give. Without --label, the described labels are its own."""
        if self.question:
            tasks = {}
            for name, own in self.by_question().items():
                with about(name):
                    tasks[name] = own.zero_shot_task(own.task or "classification")
            return Questions(tasks)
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

    def read_examples(self) -> FileExamples:
        if self.has_questions:
            return merged({name: own for name, (_, own) in self.read_by_question().items()})
        return read_examples(self.file, **self.reading())

    def read_labelled(self) -> Labelled:
        if self.has_questions:
            return self._labelled_questions()
        examples = self.read_examples()
        return self.with_task(examples, self.saved or self.learnt_task(examples))

    def _labelled_questions(self) -> Labelled:
        tasks, resolved = {}, {}
        for name, (own, examples) in self.read_by_question().items():
            with about(name):
                own.refuse_unanswered(examples)
                tasks[name] = own.saved or own.learnt_task(examples)
                truths = own.with_task(examples, tasks[name]).truths
            resolved[name] = dataclasses.replace(examples, labels=truths)
        examples = merged(resolved)
        return Labelled(examples, Questions(tasks), examples.labels)

    def refuse_unanswered(self, examples: FileExamples) -> None:
        if not (examples.items or self.saved or self.label):
            raise InputError(f"no row of {self.file_name} answers it; check its column's name")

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
                for remark in task.remarks(item, truths[-1]):
                    notice_row(self.file_name, examples.row_numbers[index], remark)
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
    if isinstance(task, Questions):
        return any(map(lacks_labels, task.questions.values()))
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
