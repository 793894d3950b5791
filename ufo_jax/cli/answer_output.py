"""Where `predict`'s answers go: JSON lines, or a table in one of four formats."""

import functools
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ufo_jax.cli import terminal
from ufo_jax.cli.output_file import new_draft, replacing
from ufo_jax.cli.typed_output.spool import Spool
from ufo_jax.evaluation.display import json_text
from ufo_jax.evaluation.spreadsheet import DELIMITERS, Spreadsheet
from ufo_jax.files import ItemRow
from ufo_jax.inference.answer_columns import AnswerColumn, beside, cells_of
from ufo_jax.inference.answers import for_printing
from ufo_jax.inference.encoder import Json

PARQUET, WORKBOOK = ".parquet", ".xlsx"
_LINE_START = '{"row": 0'


class Output(NamedTuple):
    """A record is rendered once, to a JSON value, which is kept for repeats and in the journal."""

    render: Callable[[Json], Any]
    write: Callable[[Sequence[ItemRow], Sequence[Any]], object]


class TableShape(NamedTuple):
    file_name: str
    header: Sequence[str]
    types: Any  # The Arrow types that the input declares, by column
    columns: Sequence[AnswerColumn]


def suffix_of(out: str | None) -> str:
    return Path(out or "").suffix.lower()


def is_table(out: str | None) -> bool:
    return suffix_of(out) in (*DELIMITERS, PARQUET, WORKBOOK)


@contextmanager
def opened(out: str | None, overwrite: bool, shape: TableShape) -> Iterator[Output]:
    """None is standard output."""
    if out is None:
        yield _json_lines(terminal.write, ascii_only=not terminal.is_utf8())
        return
    render = functools.partial(cells_of, shape.columns)
    with replacing("--out", out, overwrite) as file:
        if not is_table(out):
            yield _json_lines(file.write, ascii_only=False)
        elif delimiter := DELIMITERS.get(suffix_of(out)):
            yield Output(
                render, Spreadsheet(file, delimiter, shape.header, shape.columns).add_answers
            )
        else:
            with _typed_table(Path(out).expanduser().resolve(), suffix_of(out), shape) as table:
                yield Output(render, table.add_answers)
                table.write(file.buffer)


def _json_lines(write: Callable[[str], object], ascii_only: bool) -> Output:
    def render(record: Json) -> str:
        return json_text(for_printing(0, record), ascii_only=ascii_only).removeprefix(_LINE_START)

    def write_lines(rows: Sequence[ItemRow], rests: Sequence[str]) -> None:
        lines = zip(rows, rests, strict=True)
        write("".join(f'{{"row": {row.number}{rest}\n' for row, rest in lines))

    return Output(render, write_lines)


@contextmanager
def _typed_table(path: Path, suffix: str, shape: TableShape) -> Iterator[Any]:
    file_name, header, types, columns = shape
    with tempfile.TemporaryFile(dir=path.parent) as file:
        # Each library is slow to import, so it waits for a table that needs it.
        if suffix == PARQUET:
            from ufo_jax.cli.typed_output.parquet import ParquetTable

            yield ParquetTable(Spool(file, header), header, types, columns)
            return
        from ufo_jax.cli.typed_output.workbook import WorkbookTable

        names, scratch = [*header, *(own.name for own in beside(header, columns))], new_draft(path)
        try:
            yield WorkbookTable(Spool(file, header), names, file_name, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
