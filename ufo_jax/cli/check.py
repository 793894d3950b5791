"""`ufo-jax check`: how a file is read, and whether its task accepts it."""

import io
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ufo_jax.cli import terminal
from ufo_jax.cli.labelled import check_item, read_labelled
from ufo_jax.cli.row_notices import RowNotices
from ufo_jax.errors import InputError
from ufo_jax.evaluation.display import item_fields, printable
from ufo_jax.experiments import flags
from ufo_jax.files import Item, ItemStream, Labels, open_items
from ufo_jax.tasks import Task
from ufo_jax.tasks.labels import Label

_ROWS_SHOWN = 3
_LABELS_SHOWN = 20
_HYPOTHESES_SHOWN = 5
_FIELD_LENGTH = 100
_ShownRow = tuple[int, Item | None, Labels | None]


def run(args: Namespace) -> None:
    with _rewindable(args) as piped:
        with open_items(args.file, **flags.reading(args)) as stream:
            found = {} if stream.has_labels else _check_unlabelled(args, stream)
        if not found:
            piped.seek(0)
            found = _check_labelled(args)
    found = {"task": stream.kind, "columns": stream.columns, **found}
    if args.json:
        terminal.show_json(found)
    else:
        terminal.show(*_lines(found, stream.header))


@contextmanager
def _rewindable(args: Namespace) -> Iterator[io.BytesIO]:
    """A labelled file is opened twice, so a pipe is kept in memory."""
    stdin, piped = sys.stdin, io.BytesIO()
    if (args.file == "-" and stdin) or Path(args.file).is_fifo():
        piped = io.BytesIO(
            stdin.buffer.read() if args.file == "-" else Path(args.file).read_bytes()
        )
        sys.stdin, args.file = io.TextIOWrapper(piped), "-"
    try:
        yield piped
    finally:
        sys.stdin = stdin


def _check_labelled(args: Namespace) -> dict[str, Any]:
    examples, task, truths = read_labelled(args)
    labels = (
        label for truth in truths for label in (truth if isinstance(truth, list) else [truth])
    )
    rows = list(zip(examples.row_numbers, examples.items, truths, strict=True))
    return _findings(task, rows[:_ROWS_SHOWN], len(rows), examples.skipped, Counter(labels))


def _check_unlabelled(args: Namespace, stream: ItemStream) -> dict[str, Any]:
    task = flags.zero_shot_task(args, stream.kind)
    first: list[_ShownRow] = []
    usable = 0
    with RowNotices(flags.file_name(args)) as unusable:
        for row in stream:
            try:
                if row.problem:
                    raise InputError(row.problem)
                check_item(task, row.item)
            except InputError as error:
                unusable.add(row.number, str(error))
                continue
            usable += 1
            if len(first) < _ROWS_SHOWN:
                first.append((row.number, row.item, None))
    return _findings(task, first, usable, unusable.count, Counter())


def _findings(
    task: Task, first: Sequence[_ShownRow], usable: int, skipped: int, labels: Counter[Label]
) -> dict[str, Any]:
    pairs = task.pairs(first[0][1]) if first and not flags.lacks_labels(task) else []
    return {
        "rows": usable + skipped,
        "skipped": skipped,
        "labels": dict(labels.most_common()),
        "first_rows": [{"row": n, **item_fields(item), "label": label} for n, item, label in first],
        "hypotheses": [pair.hypothesis for pair in pairs[:_HYPOTHESES_SHOWN]],
    }


def _lines(found: dict[str, Any], header: list[str]) -> Iterator[str]:
    roles = {column: role for role, columns in found["columns"].items() for column in columns}
    used = (column if column == role else f"{column} as {role}" for column, role in roles.items())
    yield f"Task:    {found['task']}"
    yield f"Columns: {', '.join(used)}"
    if unused := [column for column in header if column not in roles]:
        yield f"Unused:  {printable(', '.join(unused), _FIELD_LENGTH)}"
    yield f"Rows:    {found['rows']:,}" + (
        f", of which {found['skipped']:,} skipped" if found["skipped"] else ""
    )
    labels = list(found["labels"].items())
    yield f"Labels:  {len(labels) or 'none; the file suits predict only'}"
    yield from (f"  {line}" for line in terminal.aligned(labels[:_LABELS_SHOWN]))
    if len(labels) > _LABELS_SHOWN:
        yield f"  and {len(labels) - _LABELS_SHOWN:,} more; --json lists all"
    for row in found["first_rows"]:
        yield from ("", f"Row {row['row']}")
        for role, value in row.items():
            if role != "row" and value is not None:
                yield f"  {role}: {printable(value, _FIELD_LENGTH)}"
    if found["hypotheses"]:
        yield from ("", f"The first hypotheses for row {found['first_rows'][0]['row']}")
        yield from (f"  {printable(text, _FIELD_LENGTH)}" for text in found["hypotheses"])
