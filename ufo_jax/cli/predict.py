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
from ufo_jax.cli.spreadsheet import DELIMITERS, Spreadsheet
from ufo_jax.errors import InputError, notices
from ufo_jax.experiments import flags
from ufo_jax.files import ItemRow, open_items
from ufo_jax.tasks import Classification, Task

if TYPE_CHECKING:
    from ufo_jax import UFOEntail

Answer = dict[str, object]

_DECIMALS = 6
_ANSWER_KEYS = ("label", "confidence", "truncated", "notice")
_UNWRITABLE_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".html", ".gz", ".zip")


def run(args: Namespace) -> None:
    out = output_path(args)
    saved_task = models.saved_task(args)
    with open_items(args.file, labelled=False, **flags.reading(args, saved_task)) as stream:
        task = _zero_shot_task(args, stream.kind) if saved_task is None else saved_task
        # A bar would break up answers that go to the same terminal.
        quiet = not sys.stderr.isatty() or (out is None and sys.stdout.isatty())
        model, count = None, 0
        with (
            _writing(out, stream.header, _extra_keys(args, task)) as write,
            RowNotices(flags.file_name(args)) as unusable,
            tqdm(desc="predicting", unit=" rows", disable=quiet, leave=False) as bar,
        ):
            for chunk in models.chunks(stream):
                model = model or models.open_model(args, task, saved=saved_task is not None)
                for row, answer in zip(chunk, _answers(model, chunk, args), strict=True):
                    if answer.get("notice"):
                        unusable.add(row.number, str(answer["notice"]))
                    write(row, answer)
                count += len(chunk)
                bar.update(len(chunk))
    if not count:
        notices.warning("%s has no rows, so there are no answers", flags.file_name(args))
    elif out is not None:
        notices.info("Wrote %d %s to %s", count, "row" if count == 1 else "rows", out)


def output_path(args: Namespace) -> str | None:
    """None is standard output."""
    if args.out in (None, "-", "/dev/stdout"):
        return None
    if Path(args.out).suffix.lower() in _UNWRITABLE_FORMATS:
        raise InputError(f"--out {args.out}: answers are written as .csv, .tsv or .jsonl; use one")
    check_output("--out", args.out, [args.file, args.descriptions, models.manifest_of(args)])
    return str(args.out)


def _zero_shot_task(args: Namespace, kind: str) -> Task:
    task = flags.zero_shot_task(args, kind)
    if flags.lacks_labels(task):
        raise InputError(
            f"{args.model} is not a saved model, and zero-shot {kind} needs the labels; give the "
            "folder that `ufo-jax fit` saved, or --label A --label B, or --descriptions FILE"
        )
    return task


def _answers(model: "UFOEntail", chunk: list[ItemRow], args: Namespace) -> Iterator[Answer]:
    items = [row.item for row in chunk if not row.problem]
    options = {"min_confidence": args.min_confidence, "other": args.other}
    details = iter(model.predict_details(items, explain=args.explain, **options))
    blank: Answer = {"label": None, "confidence": None, "scores": {}, "truncated": False}
    blank |= {} if args.other is None else {"familiarity": None}
    for row in chunk:
        answer = {**blank, "notice": row.problem} if row.problem else next(details)
        yield {"row": row.number} | {
            key: value if key == "label" else _rounded(value) for key, value in answer.items()
        }


def _extra_keys(args: Namespace, task: Task) -> list[str]:
    wanted = {
        "expected_value": isinstance(task, Classification) and task.ordinal,
        "familiarity": args.other is not None,
        "explanation": args.explain,
    }
    return [key for key in wanted if wanted[key]]


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {key: _rounded(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_rounded(inner) for inner in value]
    return round(value, _DECIMALS) if isinstance(value, float) else value


@contextmanager
def _writing(
    out: str | None, header: list[str], extra_keys: list[str]
) -> Iterator[Callable[[ItemRow, Answer], object]]:
    if out is None:
        yield lambda _, answer: terminal.show_json(answer)
        return
    with replacing(out) as file:
        if delimiter := DELIMITERS.get(Path(out).suffix.lower()):
            sheet = Spreadsheet(file, delimiter, header, [*_ANSWER_KEYS, *extra_keys])
            yield lambda row, answer: sheet.add(row.cells, answer)
        else:
            yield lambda _, answer: file.write(terminal.json_text(answer) + "\n")
