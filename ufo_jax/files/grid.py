"""Rows of cells → a table: find the header under any title, and name the columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from ufo_jax.files.guards import unguarded
from ufo_jax.files.limits import MAX_COLUMNS
from ufo_jax.files.names import plain_name
from ufo_jax.files.table import Origin, Table, TableRow, fault_in, shown

# Says whether a cell is a column name that the caller is looking for.
IsColumnName = Callable[[str], bool]
GridRow = tuple[str, Sequence[object]]  # place, cells
# A column and its cell in a further header row: Qualtrics, its older layout, and SurveyMonkey.
_SURVEY_HEADER = re.compile(
    r"(startdate|enddate|recordeddate|responseid|userlanguage)=\1|v1=responseid"
    r"|.*=(importidqid.*|openendedresponse)|respondentid=|collectorid="
)


class Header(NamedTuple):
    position: int
    known_names: int


def filled(cells: Iterable[object]) -> int:
    return sum(cell is not None and bool(str(cell).strip()) for cell in cells)


def find_header(rows: Iterable[Sequence[object]], is_name: IsColumnName) -> Header | None:
    """The row that holds the most known names, reading no further than is needed."""
    best, widest_above = None, 0
    for position, row in enumerate(rows):
        cells = row[: MAX_COLUMNS + 1]
        known = len({cell.strip() for cell in cells if isinstance(cell, str) and is_name(cell)})
        if known > 1:
            return Header(position, known)
        # One known word may be a title or a label. It names a column only in the widest row yet.
        width = filled(cells)
        if known and (width > widest_above or (width == widest_above == 1 and best is None)):
            best = Header(position, known)
        widest_above = max(widest_above, width)
    return best


def notice_title(above: Sequence[object], origin: Origin, place: str) -> None:
    if above:
        message = f"this is the header; left out {len(above)} row(s) above it"
        origin.notice("title", f"{message}, from {shown(above[0])}", place)


def check_header(names: list[str], origin: Origin, place: str = "") -> None:
    if len(names) > MAX_COLUMNS:
        raise origin.error(f"more than {MAX_COLUMNS:,} columns; keep those you need", place)


def grid_table(
    header_row: GridRow, rows: Iterable[GridRow | TableRow], origin: Origin, *, guarded: bool = True
) -> Table:
    """A `TableRow` among the rows is a broken one. A spreadsheet's cells may be `guarded`."""

    def bare(place: str, written: Sequence[Any]) -> Sequence[object]:
        if not guarded or "'" not in "".join(written):
            return written
        cells = [unguarded(cell) for cell in written]
        if cells != written:
            cell = next(old for old, new in zip(written, cells, strict=True) if old != new)
            message = f"the first apostrophe of {shown(cell)} is a spreadsheet's guard, not text"
            origin.notice("guard", f"{message}; to keep one, double it", place)
        return cells

    names = ["" if cell is None else str(cell).strip() for cell in bare(*header_row)]
    while names and not names[-1]:
        names.pop()
    check_header(names, origin, header_row[0])
    if fault := fault_in(names):
        raise origin.error(fault, header_row[0])
    header, columns = [], defaultdict[str, list[str]](list)
    for number, name in enumerate(names, 1):
        header.append(f"{name or 'column'} {number}" if not name or name in columns else name)
        columns[name].append(header[-1])

    def records() -> Iterator[TableRow]:
        width = len(names)
        for row in rows:
            if isinstance(row, TableRow):
                yield row
                continue
            place, cells = row[0], bare(*row)
            if len(cells) != width:
                if filled(cells[width:]):
                    origin.notice("unnamed", "left out cells that have no header above them", place)
                cells = [*cells[:width], *[""] * (width - len(cells))]
            starts_alike = width > 1 and str(cells[0]).strip() == names[0]
            if starts_alike and [str(cell).strip() for cell in cells] == names:
                origin.notice("repeated header", "left out a repeat of the header", place)
            else:
                yield TableRow(place, dict(zip(header, cells, strict=True)))

    repeats = {name: own for name, own in columns.items() if name and len(own) > 1}
    return Table(header, _below_survey_headers(records(), origin), repeats=repeats)


def _below_survey_headers(rows: Iterator[TableRow], origin: Origin) -> Iterator[TableRow]:
    def is_header(row: TableRow) -> bool:
        cells = (f"{plain_name(name)}={plain_name(str(cell))}" for name, cell in row.cells.items())
        return any(map(_SURVEY_HEADER.fullmatch, cells))

    start = list(islice(rows, 2))
    if depth := max((n for n, row in enumerate(start, 1) if is_header(row)), default=0):
        origin.notice("survey", f"left out {depth} more header row(s) of a survey", start[0].place)
    yield from chain(start[depth:], rows)
