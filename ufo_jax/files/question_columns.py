"""A file that answers several questions, each in its own column. It is read once for all."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ufo_jax.errors import InputError, about
from ufo_jax.files.columns import ColumnChooser, columns_called
from ufo_jax.files.examples import FileExamples, examples_among, report_skipped
from ufo_jax.files.formats import FilePath, origin_of
from ufo_jax.files.items import ItemStream, SpanStream
from ufo_jax.files.names import FINDING_ROLES, SPAN_ROLES
from ufo_jax.files.nested import cell_at
from ufo_jax.files.offsets import holds_spans
from ufo_jax.files.opening import ReadingOptions, reader_of, stream_of
from ufo_jax.files.own_answers import with_checked_question
from ufo_jax.files.shaping import Item
from ufo_jax.files.table import Origin, Table, checked, listed, peeked
from ufo_jax.tasks import Questions, Task

_ANSWER_ROLES = ("label", *SPAN_ROLES)


def open_questions(path: FilePath, each: Mapping[str, ReadingOptions]) -> dict[str, ItemStream]:
    """Each question's options name its column. If the file lacks that, no row answers it."""
    origin, first = origin_of(path), next(iter(each.values()))
    wanted = {name: _column_of(options) for name, options in each.items()}
    texts = _without_answers(first), first.get("remembered") or {}
    chooser = ColumnChooser("classification", *texts, origin, aside=[*each, *wanted.values()])
    with ExitStack() as files:
        read = reader_of(path, origin, files, first.get("encoding"), labelled=True)
        rows, table = peeked(checked(read(chooser.is_name, False), origin), None)
    header = list(dict.fromkeys([*table.header, *(name for row in rows for name in row.cells)]))
    streams = {}
    for name, options in each.items():
        # The model's own column may be absent from a file that has one by the question's name.
        columns = columns_called(wanted[name], header) or columns_called(name, header)
        if len(columns) > 1 and wanted[name] == name and not _may_spread(options):
            raise origin.error(f"{name!r} names several columns; give --question once for each")
        own = table._replace(header=header if columns else [*header, name], records=iter(rows))
        own = with_checked_question(own, name, (columns or [name])[0], Origin(origin.name))
        others = [column for other in each if other != name for column in (other, wanted[other])]
        options = options | {"aside": others, "partly_labelled": True}
        streams[name] = _stream(own, columns or [name], options, Origin(origin.name))
    marked = [
        name for name, own in streams.items() if isinstance(own, SpanStream) and own.has_marks
    ]
    if len(marked) > 1:
        raise origin.error(
            f"the marks in the texts could be those of {listed(marked)}; ask for all the spans in "
            "one question, or give each question's in its own column"
        )
    return streams


def examples_by_question(streams: Mapping[str, ItemStream]) -> dict[str, FileExamples]:
    """The labelled rows of each question, which may be none. A row has one text in all."""
    found = {}
    for name, stream in streams.items():
        with about(name):
            rows = list(stream)
            found[name] = examples_among(rows, stream)
            report_skipped([row for row in rows if row.problem], stream.origin)
    texts: dict[int, Item] = {}
    # Offsets count the text as it is written, so that is the one to keep.
    for name in sorted(found, key=lambda name: streams[name].kind in FINDING_ROLES):
        texts |= dict(zip(found[name].row_numbers, found[name].items, strict=True))
    if not texts:
        raise stream.origin.error(
            f"no usable row answers {listed([*streams])}; give each question a column of that "
            "name, or name it with --column QUESTION=NAME"
        )
    unanswered = [row for row in rows if row.number not in texts and not row.problem]
    report_skipped([row._replace(label=None) for row in unanswered], stream.origin)
    for examples in found.values():
        examples.items[:] = [texts[number] for number in examples.row_numbers]
    return found


def merged(by_question: Mapping[str, FileExamples]) -> FileExamples:
    """A row's label maps the questions that it answers to their labels."""
    rows: dict[int, tuple[Item, Any]] = {}
    for name, own in by_question.items():
        for number, item, label in zip(own.row_numbers, own.items, own.labels, strict=True):
            rows.setdefault(number, (item, {}))[1][name] = label
    numbers = sorted(rows)
    items, labels = [rows[n][0] for n in numbers], [rows[n][1] for n in numbers]
    return FileExamples(
        Questions.kind, items, labels, numbers, len(own.items) + own.skipped - len(rows)
    )


def _column_of(options: ReadingOptions) -> str:
    return next(name for role, name in (options["columns"] or {}).items() if role in _ANSWER_ROLES)


def _may_spread(options: ReadingOptions) -> bool:
    """Over a column for each label."""
    return bool(options.get("multi_label")) or options.get("task") not in (None, "classification")


def _without_answers(options: ReadingOptions) -> dict[str, str]:
    named = (options["columns"] or {}).items()
    return {role: name for role, name in named if role not in _ANSWER_ROLES}


def _stream(
    table: Table, columns: list[str], options: ReadingOptions, origin: Origin
) -> ItemStream:
    """Lists of offsets show that a question asks for spans. Values that stand in a text do not."""
    rows, table = peeked(table, None)
    has_offsets = any(holds_spans(cell_at(row.cells, name)) for row in rows for name in columns)
    task = options.get("task") or ("extraction" if has_offsets else "classification")
    kind = task.kind if isinstance(task, Task) else task
    if kind not in ("classification", "extraction", "fields"):
        raise InputError(f"a question has classes or spans, so --task {kind} does not apply")
    role = "label" if kind == "classification" else "spans" if has_offsets else "fields"
    options = options | {
        "task": task,
        "columns": _without_answers(options) | {role: ",".join(columns)},
    }
    return stream_of(lambda *_: table, origin, ExitStack(), True, options)
