"""The publishers' line formats: JSON Lines, and tab-separated text with no quoting."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ufo_jax.errors import InputError

RESTORE = "restore the publisher's file"
# NUL betrays UTF-16 or a binary file; the surrogates stand for bytes that are not UTF-8.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
# A spreadsheet wraps a cell that has quotation marks in another pair, and doubles those inside.
_CSV_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)+"')

# Each field of a row → the names that its column goes by.
Columns = Mapping[str, Sequence[str]]


class PublishedRow(NamedTuple):
    """One row's fields as text. `place` names its file and line."""

    place: str
    fields: Mapping[str, str]

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}; correct the row or {RESTORE}")

    def text(self, field: str) -> str:
        value = self.fields[field].strip()
        if not value:
            raise self.error(f"{field} is empty")
        return value


def read_json_lines(path: Path, columns: Columns) -> Iterator[PublishedRow]:
    for place, line in _lines(path):
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise InputError(f"{place}: not a JSON object; write one on each line, or {RESTORE}")
        values = ["" if value is None else value for value in row.values()]
        fields = {field: values[at] for field, at in _positions(place, list(row), columns).items()}
        for field, value in fields.items():
            if isinstance(value, list | dict):
                raise InputError(f"{place}: {field} is not text; correct the row or {RESTORE}")
        yield PublishedRow(place, {field: str(value) for field, value in fields.items()})


def read_table(path: Path, columns: Columns) -> Iterator[PublishedRow]:
    """A tab-separated file whose first line names its columns."""
    lines = _lines(path)
    for header_place, header_line in lines:
        header = header_line.rstrip().split("\t")
        if len(header) == 1:
            raise InputError(
                f"{header_place}: the header has no tabs; start the file with its "
                f"tab-separated column names, or {RESTORE}"
            )
        positions = _positions(header_place, header, columns)
        for place, line in lines:
            cells = _cells(place, line, len(header))
            yield PublishedRow(place, {field: cells[at] for field, at in positions.items()})


def read_headless_table(path: Path, fields: Sequence[str]) -> Iterator[PublishedRow]:
    """A tab-separated file that holds exactly `fields`, in order."""
    for place, line in _lines(path):
        yield PublishedRow(place, dict(zip(fields, _cells(place, line, len(fields)), strict=True)))


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                place = f"{path}, line {number}"
                if _NOT_TEXT.search(line):
                    raise InputError(f"{place}: not UTF-8 text; save it as UTF-8, or {RESTORE}")
                if line.strip():
                    yield place, line.rstrip("\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; make the file readable") from error


def _cells(place: str, line: str, width: int) -> list[str]:
    cells = line.split("\t")
    if len(cells) < width or any(cell.strip() for cell in cells[width:]):
        raise InputError(
            f"{place}: expected {width} tab-separated cells, found {len(cells)}; "
            f"keep each row on one line with no tab inside a cell, or {RESTORE}"
        )
    if '""' in line and any(_CSV_QUOTED.fullmatch(cell) for cell in cells):
        raise InputError(f"{place}: a cell has CSV quoting; save it without quoting, or {RESTORE}")
    return cells[:width]


def _positions(place: str, header: Sequence[str], columns: Columns) -> dict[str, int]:
    names = [name.strip().lower() for name in header]
    positions = {}
    for field, spellings in columns.items():
        name = next((name for name in spellings if name.lower() in names), None)
        if name is None:
            found = ", ".join(repr(name[:30]) for name in header[:16])
            raise InputError(
                f"{place}: no column named {' or '.join(spellings)} among {found}; "
                f"name the column so, or {RESTORE}"
            )
        if names.count(name.lower()) > 1:
            raise InputError(f"{place}: two columns are named {name}; remove one")
        positions[field] = names.index(name.lower())
    return positions
