"""The file to label → its rows and, for each question, the texts and the labels that it has."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from ufo_jax.errors import InputError, about, notice_row
from ufo_jax.files import FileExamples, ItemRow, ItemStream, open_items
from ufo_jax.files.examples import examples_among
from ufo_jax.labelling.pool import Pool, item_key
from ufo_jax.labelling.scheme import LabellingTask, takes_several
from ufo_jax.task_options import TaskOptions
from ufo_jax.tasks.base import Answer, Item
from ufo_jax.tasks.labels import label_key

_KINDS = ("classification", "entailment", "extraction")


class Intake(NamedTuple):
    task: LabellingTask  # Without classes
    pool: Pool
    file_task: LabellingTask  # With the file's classes, if it has enough
    answers: Mapping[str, tuple[Item, Answer]]  # The file's own, by each text's key


def read_file(options: TaskOptions) -> tuple[list[str], list[ItemRow], dict[str, Intake]]:
    """The header, the rows, and each question by its name."""
    if options.question:
        each, streams = options.by_question(), options.open_questions()
    else:
        each, streams = {"": options}, {"": open_items(options.file, **options.reading())}
    read = {name: _read(name, stream, options.file_name) for name, stream in streams.items()}
    # All questions are asked of one text. Offsets count it as it is written, so that one is kept.
    by_spans = sorted(streams, key=lambda name: streams[name].kind == "extraction")
    usable = (row for name in by_spans for row in read[name][0])
    texts = {row.number: row.item for row in usable if row.item is not None}
    if not texts:
        raise InputError(f"{options.file_name} has no text to label; add some rows")
    pools = {kind: Pool(texts.items(), kind) for kind in {own.kind for own in streams.values()}}
    intakes = {}
    for name, own in each.items():
        examples, kind = read[name][1], streams[name].kind
        examples.items[:] = [texts[number] for number in examples.row_numbers]
        if name and kind != "classification":  # These two are given for all questions.
            own = dataclasses.replace(own, encoder=None, hierarchy=None)
        with about(name):
            task = cast(LabellingTask, dataclasses.replace(own, label=None).build_task(kind))
            file_task, answers = _resolved(own, task, examples)
            intakes[name] = Intake(task, pools[kind], file_task, _once_each(own, examples, answers))
    # A question's own stream has a column for it, even where the file has none.
    first, *others = (stream.header for stream in streams.values())
    header = [column for column in first if all(column in other for other in others)]
    rows = [
        row._replace(item=texts[row.number], problem=None) if row.number in texts else row
        for row in read[by_spans[0]][0]
    ]
    return header, rows, intakes


def _read(question: str, stream: ItemStream, file_name: str) -> tuple[list[ItemRow], FileExamples]:
    with stream, about(question):
        if stream.kind not in _KINDS:
            raise InputError(
                f"{file_name} is read as {stream.kind}, and label is for classification, pairs "
                "and extraction; choose one with --task"
            )
        rows = list(stream)
        for row in rows:
            if row.problem:
                notice_row(file_name, row.number, row.problem)
        return rows, examples_among(rows if stream.has_labels else (), stream)


def _resolved(
    options: TaskOptions, task: LabellingTask, examples: FileExamples
) -> tuple[LabellingTask, Sequence[Answer]]:
    """The file's labels as `fit` would read them, but so far they may all be of one class."""
    labels: Sequence[Answer] = examples.labels
    seen = {label_key(name) for label in labels for name in task.classes_in(label)}
    if len(seen) < (1 if takes_several(task) else 2):
        return task, examples.labels
    _, learnt, answers = options.with_task(examples, options.learnt_task(examples))
    return cast(LabellingTask, learnt), answers


def _once_each(
    options: TaskOptions, examples: FileExamples, answers: Sequence[Answer]
) -> dict[str, tuple[Item, Answer]]:
    first: dict[str, tuple[Item, Answer]] = {}
    for item, answer, row in zip(examples.items, answers, examples.row_numbers, strict=True):
        if first.setdefault(item_key(item, examples.kind), (item, answer))[1] != answer:
            reason = "an earlier row has the same text with another label, and that one counts"
            notice_row(options.file_name, row, reason)
    return first
