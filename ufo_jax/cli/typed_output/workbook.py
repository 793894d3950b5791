"""Answers as an Excel workbook of one sheet."""

import datetime
import functools
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import xlsxwriter

from ufo_jax.cli.typed_output.spool import Spool
from ufo_jax.errors import InputError
from ufo_jax.evaluation.spreadsheet import cell_text
from ufo_jax.files import ItemRow
from ufo_jax.files.table import shown, stored_value

MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 1_048_575, 16_384, 32_767  # The header takes a row.
_DIGITS = 15  # Excel rounds a number that has more.
_FIRST_YEAR = 1901  # It has no date before 1900, and miscounts that year's days.
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_MEND = "end --out in .parquet or .csv"


def check_rows(rows: Iterable[ItemRow], file_name: str) -> None:
    for row in rows:
        _check_row(row.number, row.cells.items(), file_name)


def _check_row(number: int, cells: Iterable[tuple[str, object]], file_name: str) -> None:
    if number > MAX_ROWS:
        raise InputError(f"{file_name} has more than the {MAX_ROWS:,} rows of a sheet; {_MEND}")
    for name, cell in cells:
        text = cell_text(cell) if isinstance(cell, list | dict) else cell
        # Excel counts UTF-16 units, of which a character may take two.
        may_be_long = isinstance(text, str) and 2 * len(text) > MAX_CELL_LENGTH
        if may_be_long and len(str(text).encode("utf-16-le")) > 2 * MAX_CELL_LENGTH:
            raise InputError(
                f"{file_name}, row {number}: {shown(name)} is longer than the "
                f"{MAX_CELL_LENGTH:,} characters of an Excel cell; {_MEND}"
            )


class WorkbookTable:
    """`names` are the input's and then ours. `scratch` is a folder for the library's own files."""

    def __init__(self, spool: Spool, names: Sequence[str], file_name: str, scratch: Path) -> None:
        if len(names) > MAX_COLUMNS:
            raise InputError(f"a sheet holds {MAX_COLUMNS:,} columns, not {len(names):,}; {_MEND}")
        _check_row(0, zip(names, names, strict=True), file_name)
        self._spool, self._names, self._file_name, self._scratch = spool, names, file_name, scratch

    def add_answers(self, rows: Sequence[ItemRow], answers: Sequence[Sequence[Any]]) -> None:
        for row, *cells in zip(rows, *self._spool.add(rows, answers), strict=True):
            _check_row(row.number, zip(self._names, cells, strict=True), self._file_name)

    def write(self, file: IO[bytes]) -> None:
        self._scratch.mkdir(mode=0o700)
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": str(self._scratch)}
        book = xlsxwriter.Workbook(file, options)
        sheet = _Sheet(book)
        sheet.add(self._names)
        for chunk in self._spool:
            for cells in zip(*chunk, strict=True):
                sheet.add(cells)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError that it wraps


class _Sheet:
    def __init__(self, book: xlsxwriter.Workbook) -> None:
        self._sheet, self._row = book.add_worksheet("answers"), 0
        self._sheet.freeze_panes(1, 0)
        # So that it is still text after someone has edited the cell.
        self._as_text = book.add_format({"quote_prefix": True})
        self._format = functools.cache(lambda code: book.add_format({"num_format": code}))

    def add(self, cells: Iterable[Any]) -> None:
        for column, cell in enumerate(cells):
            if cell is not None and cell != "":
                (self._write_text if type(cell) is str else self._write)(column, cell)
        self._row += 1

    def _write(self, column: int, cell: object) -> None:
        sheet, row = self._sheet, self._row
        value = stored_value(cell)
        code = getattr(cell, "number_format", "General")
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif _is_number(value):
            if code == "General" and isinstance(value, int) and abs(value) >= 10**11:
                code = "0"  # It would be shown as 1E+11.
            sheet.write_number(row, column, value, self._format(code))
        elif usual := _time_format(value):
            sheet.write_datetime(
                row, column, value, self._format(usual if code == "General" else code)
            )
        else:
            self._write_text(column, cell_text(cell))

    def _write_text(self, column: int, text: str) -> None:
        sheet, row = self._sheet, self._row
        if text.startswith("<r>"):  # XlsxWriter would take it for XML.
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], self._as_text)
        else:
            sheet.write_string(row, column, text, self._as_text)


def _is_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= _DIGITS


def _time_format(value: object) -> str | None:
    """None for all else, and for what a sheet cannot hold, such as a time zone."""
    if isinstance(value, str) or getattr(value, "tzinfo", None):
        return None
    if getattr(value, "year", _FIRST_YEAR) < _FIRST_YEAR:
        return None
    if isinstance(value, datetime.timedelta) and value.days < 0:
        return None
    return next((code for kind, code in _TIME_FORMATS.items() if isinstance(value, kind)), None)
