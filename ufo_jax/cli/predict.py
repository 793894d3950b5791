"""`ufo-jax predict`: one answer for each row, a chunk of rows at a time."""

import functools
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ufo_jax import __version__
from ufo_jax.cli import answer_output, models, redacting
from ufo_jax.cli.answer_output import PARQUET, WORKBOOK, Output, TableShape, is_table, suffix_of
from ufo_jax.cli.journal import Journal
from ufo_jax.cli.output_file import check_output, is_device
from ufo_jax.errors import InputError, notice_row, notices, without_notices
from ufo_jax.files import ItemRow, open_items
from ufo_jax.files.formats import split_part
from ufo_jax.inference.answer_columns import answer_columns
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import CHUNK_ITEMS
from ufo_jax.inference.redaction import check_redaction
from ufo_jax.inference.repeats import RecentAnswers
from ufo_jax.store.tree import encoders_of
from ufo_jax.task_options import TaskOptions
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.base import Item

if TYPE_CHECKING:
    from ufo_jax import UFOEntail

_UNWRITABLE_FORMATS = (".xls", ".ods", ".html", ".gz", ".zip")
_FIRST_ROWS = 16  # Answered apart, so that something shows at once.


def run(args: Namespace) -> None:
    out, options = output_path(args, typed=True), models.task_options(args)
    with (
        redacting.quoting_nothing(options.file_name) if args.redact else nullcontext(),
        open_items(args.file, labelled=False, **options.reading()) as stream,
    ):
        task = options.saved or models.zero_shot_task(args, options, stream.kind)
        (rule := models.rule_of(args)).check(task)
        if args.explain and isinstance(task, Extraction):
            raise InputError("--explain does not apply to extraction; leave it out")
        if args.redact:
            check_redaction(task)
        if suffix_of(out) == WORKBOOK:
            _refuse_beyond_excel(args, options)
        columns = answer_columns(task, rule, explained=args.explain, redacted=args.redact)
        masking = redacting.RedactedTable(stream) if args.redact and is_table(out) else None
        given = masking or stream
        shape = TableShape(options.file_name, given.header, given.types, columns)
        open_model = functools.partial(models.open_model, args, None if options.saved else task)
        with (
            Journal(out) if out and not is_device(Path(out)) else nullcontext() as journal,
            answer_output.opened(out, args.overwrite, shape) as output,
        ):
            output = masking.around(output) if masking else output
            # A bar would break up answers that go to the same terminal.
            quiet = not sys.stderr.isatty() or (out is None and sys.stdout.isatty())
            count = unusable = 0
            with tqdm(desc="predicting", unit=" rows", disable=quiet, leave=False) as bar:
                for chunk, faults, answers in _answered(stream, open_model, args, output, journal):
                    for row, fault in zip(chunk, faults, strict=True):
                        if fault:
                            notice_row(options.file_name, row.number, fault)
                            unusable += 1
                    output.write(chunk, answers)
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


def _answered(
    rows: Iterable[ItemRow],
    open_model: Callable[[], "UFOEntail"],
    args: Namespace,
    output: Output,
    journal: Journal | None,
) -> Iterator[tuple[list[ItemRow], Sequence[str | None], Sequence[Any]]]:
    """Each chunk, with its notices and answers. The model is opened once there is a row."""
    model, recent = None, RecentAnswers()
    for chunk, is_last in _chunks(rows):
        if model is None:
            job = _job(args, model := open_model())
        journal = None if is_last else journal  # No long job is left to go on with.
        work_out = functools.partial(_answers, model, args, output.render)
        if journal:
            work_out = functools.partial(journal.answers, job, work_out)
        items = [InputError(row.problem) if row.problem else row.item for row in chunk]
        faults, answers = zip(*recent.answers(items, work_out), strict=True)
        if journal:
            journal.rows += len(chunk)
        yield chunk, faults, answers


def output_path(args: Namespace, *, typed: bool = False) -> str | None:
    """None is standard output. `typed` admits Parquet and xlsx."""
    if args.out in (None, "-", "/dev/stdout"):
        if args.overwrite:
            raise InputError("--overwrite needs --out FILE; leave it out")
        return None
    if suffix_of(args.out) in (*_UNWRITABLE_FORMATS, *(() if typed else (PARQUET, WORKBOOK))):
        formats = ".csv, .tsv, .xlsx, .parquet" if typed else ".csv, .tsv"
        raise InputError(f"--out {args.out}: answers are written as {formats} or .jsonl; use one")
    check_output("--out", args.out, models.inputs(args), args.overwrite)
    return str(args.out)


def _refuse_beyond_excel(args: Namespace, options: TaskOptions) -> None:
    """Before any row is answered. A pipe can be read only once, so it is checked as it comes."""
    from ufo_jax.cli.typed_output.workbook import check_rows

    file = Path(split_part(args.file)[0]).expanduser()
    if args.file != "-" and (file.is_dir() or (file.is_file() and file.suffix != WORKBOOK)):
        with without_notices(), open_items(args.file, labelled=False, **options.reading()) as rows:
            check_rows(rows, options.file_name)


def _chunks(stream: Iterable[ItemRow]) -> Iterator[tuple[list[ItemRow], bool]]:
    """Each with whether it is short, and so the last."""
    rows, done = iter(stream), 0
    while True:
        size = CHUNK_ITEMS - done % CHUNK_ITEMS
        size = size if done else min(size, _FIRST_ROWS)
        if not (chunk := list(islice(rows, size))):
            return
        yield chunk, len(chunk) < size
        done += size


def _job(args: Namespace, model: "UFOEntail") -> str:
    """The release, the model as it was opened, and the flags."""
    bases = [encoder.checkpoint for encoder in encoders_of(model._whole).values()]
    saved = model._origin and model._origin.content
    flags = {name: value for name, value in vars(args).items() if name not in ("out", "overwrite")}
    return repr((__version__, saved, bases, model.task_, flags))


def _answers(
    model: "UFOEntail", args: Namespace, render: Callable[[Json], Any], items: list[Item]
) -> list[Any]:
    """For each item, its notice if it has one, and its answer as the output takes it."""
    records = model._answer(items, args.explain, redacted=args.redact)
    if args.redact:
        records = list(map(redacting.without_quotes, records))
    return [(record.get("notice"), render(record)) for record in records]
