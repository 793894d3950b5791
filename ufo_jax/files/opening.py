"""A path, and what is known of its task → the stream that reads it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypedDict, Unpack

from ufo_jax.files.by_hand import regroup
from ufo_jax.files.columns import ColumnChooser
from ufo_jax.files.exports import recognised, unpack_export
from ufo_jax.files.field_columns import shows_fields
from ufo_jax.files.folders import read_folder
from ufo_jax.files.formats import FilePath, open_table, origin_of
from ufo_jax.files.grid import IsColumnName
from ufo_jax.files.items import FieldStream, ItemStream, SpanStream, Wanted
from ufo_jax.files.links import unpack_links
from ufo_jax.files.names import FINDING_ROLES, SPAN_ROLES, plain_name
from ufo_jax.files.own_answers import checked_answers, with_answers_found
from ufo_jax.files.questions import flatten_questions
from ufo_jax.files.span_layout import shows_spans
from ufo_jax.files.table import Origin, Table, checked
from ufo_jax.files.tags import joined_tokens
from ufo_jax.tasks import Classification, Questions, Task
from ufo_jax.tasks.labels import Label


class ReadingOptions(TypedDict, total=False):
    """What the caller knows about a file.

    Attributes:
        task: a task or the name of its kind; without it the columns decide.
        columns: from a role, such as "text", to the name of the column that plays it.
        remembered: like `columns`, but used only where the file has those columns.
        slots: the columns that a classification's hypotheses read; a task knows its own.
        multi_label: whether a row has any number of labels.
        labels: those that were declared; a task knows its own.
        ordinal: whether the labels are a scale.
        encoding: that of a text file; without it, it is detected.
        aside: the columns that answer other questions.
        partly_labelled: whether an empty cell leaves a row's spans unknown; "none" has none.
    """

    task: Task | str | None
    columns: Mapping[str, str] | None
    remembered: Mapping[str, str] | None
    slots: Sequence[str]
    multi_label: bool
    labels: Sequence[Label] | None
    ordinal: bool
    encoding: str | None
    aside: Sequence[str]
    partly_labelled: bool


TableReader = Callable[[IsColumnName, bool], Table]


def open_items(
    path: FilePath, *, labelled: bool = True, **options: Unpack[ReadingOptions]
) -> ItemStream:
    """Open a file, a folder, or standard input for "-", and read as far as its header.

    `labelled` says whether the labels are wanted. If not, no label cell can stop the reading.
    """
    origin = origin_of(path)
    with ExitStack() as files:
        read = reader_of(path, origin, files, options.get("encoding"), labelled=labelled)
        return stream_of(read, origin, files, labelled, options)


def reader_of(
    path: FilePath, origin: Origin, files: ExitStack, encoding: str | None, *, labelled: bool
) -> TableReader:
    folder = Path(os.path.expanduser(path))

    def read(is_name: IsColumnName, plain: bool) -> Table:
        if path not in ("-", "") and os.path.isdir(folder):
            return read_folder(folder, origin, encoding, labelled=labelled)
        return open_table(path, origin, is_name, files, encoding=encoding, may_be_plain=plain)

    return read


def _for_texts(task: Questions, options: ReadingOptions) -> ReadingOptions:
    """The texts alone. `question_columns` reads the answers."""
    names = {plain_name(name) for name in task.questions}
    columns, remembered = dict(options.get("columns") or {}), dict(options.get("remembered") or {})
    aside = [*task.questions]
    for roles in (columns, remembered):
        aside += [roles.pop(role) for role in list(roles) if plain_name(role) in names]
    by_class = all(isinstance(own, Classification) for own in task.questions.values())
    return {
        "task": "classification" if by_class else "extraction",
        "columns": columns,
        "remembered": remembered,
        "aside": aside,
    }


def stream_of(
    read: TableReader,
    origin: Origin,
    files: ExitStack,
    labelled: bool,
    options: ReadingOptions,
) -> ItemStream:
    """`read` is told which cells name a column, and whether a line may be a whole text."""
    if isinstance(questions := options.get("task"), Questions):
        options, labelled = _for_texts(questions, options), False
    task, columns = options.get("task"), options.get("columns")
    multi_label, slots = options.get("multi_label", False), options.get("slots", ())
    labels, ordinal = options.get("labels"), options.get("ordinal", False)
    remembered = options.get("remembered") or {}
    if isinstance(task, Classification):
        slots, ordinal = task.columns, task.ordinal
    if isinstance(task, Task):
        labels = getattr(task, "labels", None)
        multi_label, task = multi_label or task.multi_label, task.kind
    kind = "classification" if slots else task
    roles = {role.strip().lower() for role in columns or ()}
    if kind is None and not roles.isdisjoint(SPAN_ROLES):
        kind = "extraction"
    chooser = ColumnChooser(
        kind, columns or {}, remembered, origin, slots, options.get("aside", ())
    )
    of_texts = kind in (None, "classification") and {*(columns or ()), *slots} <= {"label"}
    table = read(chooser.is_name, (of_texts or kind in FINDING_ROLES) and not columns)
    table = checked(table, origin)
    if of_texts or (kind == "extraction" and not columns):
        table = regroup(
            table, origin, chooser.is_name, labelled=labelled, marks=kind == "extraction"
        )
    if kind is None and not roles and not multi_label:
        has_fields, table = shows_fields(table)
        if has_fields:
            chooser.settle(kind := "fields")
    table = with_answers_found(recognised(table), [*map(str, labels or ())])
    table = unpack_links(table, origin) if kind == "relation" else table
    may_have_spans = kind is None and roles <= {"text"} and not multi_label
    wanted = kind or (None if may_have_spans else "classification")
    table = unpack_export(table, origin, wanted, labelled=labelled, multi_label=multi_label)
    if may_have_spans:
        has_spans, table = shows_spans(table, origin, labelled=labelled)
        if has_spans:
            chooser.settle(kind := "extraction")
    if table.answers and labelled and kind != "fields" and roles.isdisjoint(("label", *SPAN_ROLES)):
        table = checked_answers(table, origin, remembered.get("label", "label"))
    if kind == "extraction":
        table = checked(joined_tokens(table), origin)
    elif kind != "fields" and not any(
        "." in name for name in [*(columns or {}).values(), *remembered.values()]
    ):
        table = flatten_questions(table)
    stream = {"extraction": SpanStream, "fields": FieldStream}.get(kind or "", ItemStream)
    want = Wanted(labelled, multi_label, labels, ordinal, options.get("partly_labelled", False))
    return stream(table, chooser, origin, files, want)
