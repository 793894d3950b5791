"""A labelled file and its task, checked against each other before any model loads."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ufo_jax.cli.repeats import report_repeats
from ufo_jax.errors import InputError, ItemError
from ufo_jax.experiments import flags
from ufo_jax.files import FileExamples, Item, Labels, read_examples
from ufo_jax.files.label_checks import check_single_labels
from ufo_jax.files.table import Origin
from ufo_jax.tasks import Task


class Labelled(NamedTuple):
    examples: FileExamples
    task: Task
    truths: list[Labels]  # each label as the task's own answer


def read_labelled(args: Namespace, saved_task: Task | None = None) -> Labelled:
    examples = read_examples(args.file, **flags.reading(args, saved_task))
    return with_task(args, examples, saved_task or learnt_task(args, examples))


def learnt_task(args: Namespace, examples: FileExamples) -> Task:
    """The task that the flags describe, with the file's labels."""
    task, file = flags.build_task(args, examples.kind), flags.file_name(args)
    if task.kind == "classification" and flags.lacks_labels(task) and not task.multi_label:
        check_single_labels(examples.labels, examples.row_numbers, Origin(file))
    with naming_rows(args, examples):
        return _with_labels(task, examples.labels, file)


def with_task(args: Namespace, examples: FileExamples, task: Task) -> Labelled:
    truths = []
    with naming_rows(args, examples):
        for index, (item, label) in enumerate(zip(examples.items, examples.labels, strict=True)):
            try:
                check_item(task, item)
                truths.append(task.resolve(item, label))
            except InputError as error:
                raise ItemError(index, str(error)) from None
    report_repeats(examples, truths, flags.file_name(args))
    return Labelled(examples, task, truths)


def check_item(task: Task, item: Item | None) -> None:
    # Any text can be classified, and a pair for each of hundreds of labels would be slow.
    if task.kind != "classification" and not flags.lacks_labels(task):
        task.pairs(item)


@contextmanager
def naming_rows(args: Namespace, examples: FileExamples) -> Iterator[None]:
    """Turn an example's index into its row, which differs once rows have been skipped."""
    try:
        yield
    except ItemError as error:
        row = examples.row_numbers[error.index]
        raise InputError(f"{flags.file_name(args)}, row {row}: {error.reason}") from None


def _with_labels(task: Task, labels: list[Labels], file: str) -> Task:
    try:
        return task.with_labels(labels)
    except ItemError:
        raise
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
