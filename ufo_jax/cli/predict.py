"""`ufo-jax predict`: one answer for each row, a chunk of rows at a time."""

import functools
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from ufo_jax import __version__
from ufo_jax.cli import models, terminal
from ufo_jax.cli.journal import Journal
from ufo_jax.cli.output_file import check_output, is_device, replacing
from ufo_jax.errors import InputError, notice_row, notices
from ufo_jax.evaluation.spreadsheet import (
    ANSWER_KEYS,
    DELIMITERS,
    SPAN_KEYS,
    Spreadsheet,
    span_cells,
    span_columns,
)
from ufo_jax.files import ItemRow, open_items
from ufo_jax.files.formats import split_part
from ufo_jax.inference.answers import answer_items, for_printing
from ufo_jax.overwriting import digest_of
from ufo_jax.tasks import Classification, Extraction, Task

if TYPE_CHECKING:
    from ufo_jax import UFOEntail

Answer = dict[str, object]

_UNWRITABLE_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".html", ".gz", ".zip")


def run(args: Namespace) -> None:
    out = output_path(args)
    options = models.task_options(args)
    with open_items(args.file, labelled=False, **options.reading()) as stream:
        task = options.saved or models.zero_shot_task(args, options, stream.kind)
        models.rule_of(args).check(task)
        if args.explain and isinstance(task, Extraction):
            raise InputError("--explain does not apply to extraction; leave it out")
        # A bar would break up answers that go to the same terminal.
        quiet = not sys.stderr.isatty() or (out is None and sys.stdout.isatty())
        model, job, count, unusable = None, "", 0, 0
        with (
            Journal(out) if out and not is_device(Path(out)) else nullcontext() as journal,
            _writing(out, args.overwrite, stream.header, task, _extra_keys(args, task)) as write,
            tqdm(desc="predicting", unit=" rows", disable=quiet, leave=False) as bar,
        ):
            for chunk in models.chunks(stream):
                if model is None:
                    model = models.open_model(args, None if options.saved else task)
                    job = _job(args, model) if journal else ""
                work_out = functools.partial(_answers, model, chunk, args)
                if journal and len(chunk) == models.CHUNK_ITEMS:
                    answers = journal.answers(job, chunk, work_out)
                else:  # A short chunk is the last, and no long job is left to go on with.
                    answers = work_out()
                for row, answer in zip(chunk, answers, strict=True):
                    if answer.get("notice"):
                        notice_row(options.file_name, row.number, answer["notice"])
                        unusable += 1
                    write(row, answer)
                count += len(chunk)
                bar.update(len(chunk))
            if unusable == count > 1:
                if journal:
                    journal.discard()
                raise InputError(
                    f"{options.file_name}: none of its {count} rows can be answered; mend them as "
                    "the notices say, or choose other columns with --column"
                )
    if not count:
        notices.warning("%s has no rows, so there are no answers", options.file_name)
    elif out is not None:
        notices.info("Wrote %d %s to %s", count, "row" if count == 1 else "rows", out)


def _job(args: Namespace, model: "UFOEntail") -> str:
    """The release, the model as it was opened, the flags and the input."""
    readers = model._model.scorer, model._model.embedder
    bases = [reader.encoder.checkpoint for reader in readers if reader]
    saved = model._origin and model._origin.content
    flags = {name: value for name, value in vars(args).items() if name not in ("out", "overwrite")}
    file = Path(split_part(args.file)[0]).expanduser()
    content = digest_of(file) if args.file != "-" and file.is_file() else None
    return repr((__version__, saved, bases, model.task_, flags, content))


def output_path(args: Namespace) -> str | None:
    """None is standard output."""
    if args.out in (None, "-", "/dev/stdout"):
        if args.overwrite:
            raise InputError("--overwrite needs --out FILE; leave it out")
        return None
    if Path(args.out).suffix.lower() in _UNWRITABLE_FORMATS:
        raise InputError(f"--out {args.out}: answers are written as .csv, .tsv or .jsonl; use one")
    check_output("--out", args.out, models.inputs(args), args.overwrite)
    return str(args.out)


def _answers(model: "UFOEntail", chunk: list[ItemRow], args: Namespace) -> list[Answer]:
    items = [InputError(row.problem) if row.problem else row.item for row in chunk]
    records = answer_items(model._model, items, model._rule, explained=args.explain)
    return list(map(for_printing, [row.number for row in chunk], records))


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
            keys = [*labels, *SPAN_KEYS] if labels else [*ANSWER_KEYS, *extra_keys]
            sheet = Spreadsheet(file, delimiter, header, keys)
            yield lambda row, answer: sheet.add(
                row.cells, span_cells(answer, str(row.item), labels) if labels else answer
            )
        else:
            yield lambda _, answer: file.write(terminal.json_text(answer) + "\n")
