"""`ufo-jax predict`: one answer for each row, a chunk of rows at a time."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from ufo_jax.cli import models, terminal
from ufo_jax.cli.output_file import check_output, replacing
from ufo_jax.cli.row_notices import RowNotices
from ufo_jax.cli.spreadsheet import DELIMITERS, SPAN_KEYS, Spreadsheet, span_columns, with_values
from ufo_jax.errors import InputError, notices
from ufo_jax.files import ItemRow, open_items
from ufo_jax.inference.answers import answer_items, for_printing
from ufo_jax.store.manifest import MANIFEST
from ufo_jax.task_options import TaskOptions, lacks_labels
from ufo_jax.tasks import Classification, Extraction, Task

if TYPE_CHECKING:
    from ufo_jax import UFOEntail

Answer = dict[str, object]

_ANSWER_KEYS = ("label", "confidence", "truncated", "notice")
_UNWRITABLE_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".html", ".gz", ".zip")


def run(args: Namespace) -> None:
    out = output_path(args)
    options = models.task_options(args)
    with open_items(args.file, labelled=False, **options.reading()) as stream:
        task = options.saved or _zero_shot_task(args, options, stream.kind)
        models.rule_of(args).check(task)
        # A bar would break up answers that go to the same terminal.
        quiet = not sys.stderr.isatty() or (out is None and sys.stdout.isatty())
        model, count = None, 0
        with (
            _writing(out, args.overwrite, stream.header, task, _extra_keys(args, task)) as write,
            RowNotices(options.file_name) as unusable,
            tqdm(desc="predicting", unit=" rows", disable=quiet, leave=False) as bar,
        ):
            for chunk in models.chunks(stream):
                model = model or models.open_model(args, None if options.saved else task)
                for row, answer in zip(chunk, _answers(model, chunk, args), strict=True):
                    if answer.get("notice"):
                        unusable.add(row.number, str(answer["notice"]))
                    write(row, answer)
                count += len(chunk)
                bar.update(len(chunk))
    if not count:
        notices.warning("%s has no rows, so there are no answers", options.file_name)
    elif out is not None:
        notices.info("Wrote %d %s to %s", count, "row" if count == 1 else "rows", out)


def output_path(args: Namespace) -> str | None:
    """None is standard output."""
    if args.out in (None, "-", "/dev/stdout"):
        if args.overwrite:
            raise InputError("--overwrite needs --out FILE; leave it out")
        return None
    if Path(args.out).suffix.lower() in _UNWRITABLE_FORMATS:
        raise InputError(f"--out {args.out}: answers are written as .csv, .tsv or .jsonl; use one")
    inputs = [args.file, args.descriptions, Path(args.model) / MANIFEST]
    check_output("--out", args.out, inputs, args.overwrite)
    return str(args.out)


def _zero_shot_task(args: Namespace, options: TaskOptions, kind: str) -> Task:
    task = options.zero_shot_task(kind)
    if lacks_labels(task):
        raise InputError(
            f"{args.model} is not a saved model, and zero-shot {kind} needs the labels; give the "
            "folder that `ufo-jax fit` saved, or --label A --label B, or --descriptions FILE"
        )
    return task


def _answers(model: "UFOEntail", chunk: list[ItemRow], args: Namespace) -> Iterator[Answer]:
    items = [InputError(row.problem) if row.problem else row.item for row in chunk]
    records = answer_items(model._model, items, model._rule, explained=args.explain)
    return map(for_printing, [row.number for row in chunk], records)


def _extra_keys(args: Namespace, task: Task) -> list[str]:
    wanted = {
        "expected_value": isinstance(task, Classification) and task.ordinal,
        "familiarity": models.rule_of(args).other is not None,
        "explanation": args.explain,
    }
    return [key for key in wanted if wanted[key]]


@contextmanager
def _writing(
    out: str | None, overwrite: bool, header: list[str], task: Task, extra_keys: list[str]
) -> Iterator[Callable[[ItemRow, Answer], object]]:
    if out is None:
        yield lambda _, answer: terminal.show_json(answer)
        return
    with replacing("--out", out, overwrite) as file:
        if delimiter := DELIMITERS.get(Path(out).suffix.lower()):
            labels = span_columns(task.answers()) if isinstance(task, Extraction) else {}
            keys = [*labels, *SPAN_KEYS] if labels else [*_ANSWER_KEYS, *extra_keys]
            sheet = Spreadsheet(file, delimiter, header, keys)
            yield lambda row, answer: sheet.add(row.cells, with_values(answer, labels))
        else:
            yield lambda _, answer: file.write(terminal.json_text(answer) + "\n")
