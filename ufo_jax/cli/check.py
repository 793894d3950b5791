"""`ufo-jax check`: how a file is read, and whether its task accepts it."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ufo_jax.cli import terminal
from ufo_jax.cli.repeats import report_repeats
from ufo_jax.errors import InputError, about, notice_row
from ufo_jax.evaluation.display import item_fields, printable
from ufo_jax.files import FileExamples, Item, ItemStream, Labels, open_items
from ufo_jax.files.examples import examples_of
from ufo_jax.task_options import TaskOptions, check_item, lacks_labels
from ufo_jax.tasks import Extraction, Questions, Task
from ufo_jax.tasks.labels import Label
from ufo_jax.tasks.spans import read_spans

_ROWS_SHOWN = 3
_LABELS_SHOWN = 20
_HYPOTHESES_SHOWN = 5
_FIELD_LENGTH = 100
_ShownRow = tuple[int, Item | None, Labels | None]


def run(args: Namespace) -> None:
    if args.encoder is not None:
        raise InputError("check loads no model, so leave out --encoder; give it to `ufo-jax fit`")
    options = TaskOptions.of(vars(args))
    if options.question:
        return _check_questions(options, args.json)
    with open_items(args.file, **options.reading()) as stream:
        if stream.has_labels:
            found = _check_labelled(options, examples_of(stream))
        else:
            found = _check_unlabelled(options, stream)
    found = {"task": stream.kind, "columns": stream.columns, **found}
    if args.json:
        terminal.show_json(found)
    else:
        terminal.show(*_lines(found, stream.header))


def _check_questions(options: TaskOptions, as_json: bool) -> None:
    streams, found, lines = options.open_questions(), {}, []
    for name, (own, examples) in options.read_by_question(streams).items():
        with about(name):
            own.refuse_unanswered(examples)
            stream = streams[name]
            found[name] = {"task": stream.kind, "columns": stream.columns}
            found[name] |= _check_labelled(own, examples)
    used = {
        column for own in streams.values() for names in own.columns.values() for column in names
    }
    for name, findings in found.items():
        unused = [column for column in streams[name].header if column not in used]
        lines += ["", f"Question: {name}", *_lines(findings, unused)]
    if as_json:
        terminal.show_json({"task": Questions.kind, "questions": found})
    else:
        terminal.show(*lines[1:])


def _check_labelled(options: TaskOptions, examples: FileExamples) -> dict[str, Any]:
    _, task, truths = options.with_task(examples, options.learnt_task(examples))
    report_repeats(examples, truths, options.file_name)
    labels = [
        label for truth in truths for label in (truth if isinstance(truth, list) else [truth])
    ]
    rows = list(zip(examples.row_numbers, examples.items, truths, strict=True))
    if isinstance(task, Extraction):
        labels = [label for _, item, truth in rows for label, _ in task.values_in(item, truth)]
    return _findings(task, rows[:_ROWS_SHOWN], len(rows), examples.skipped, Counter(labels))


def _check_unlabelled(options: TaskOptions, stream: ItemStream) -> dict[str, Any]:
    task = options.zero_shot_task(stream.kind)
    first: list[_ShownRow] = []
    usable = skipped = 0
    for row in stream:
        try:
            if row.problem:
                raise InputError(row.problem)
            check_item(task, row.item)
        except InputError as error:
            notice_row(options.file_name, row.number, error)
            skipped += 1
            continue
        usable += 1
        if len(first) < _ROWS_SHOWN:
            first.append((row.number, row.item, None))
    return _findings(task, first, usable, skipped, Counter())


def _findings(
    task: Task, first: Sequence[_ShownRow], usable: int, skipped: int, labels: Counter[Label]
) -> dict[str, Any]:
    pairs = task.pairs(first[0][1]) if first and not lacks_labels(task) else []
    return {
        "rows": usable + skipped,
        "skipped": skipped,
        "labels": dict(labels.most_common()),
        "first_rows": [
            {"row": n, **item_fields(item), task.answer_field: label} for n, item, label in first
        ],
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
            if role == "spans" and value:
                value = [f"{row['text'][a:b]} ({label})" for a, b, label in read_spans(value)]
            if role != "row" and value is not None:
                yield f"  {role}: {printable(value, _FIELD_LENGTH)}"
    if found["hypotheses"]:
        yield from ("", f"The first hypotheses for row {found['first_rows'][0]['row']}")
        yield from (f"  {printable(text, _FIELD_LENGTH)}" for text in found["hypotheses"])
