"""Rows of cells → a table: find the header under any title, and name the columns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ufo_jax.files.guards import unguarded
from ufo_jax.files.limits import MAX_COLUMNS
from ufo_jax.files.table import Origin, Table, TableRow, shown

# Says whether a cell is a column name that the caller is looking for.
IsColumnName = Callable[[str], bool]
GridRow = tuple[str, Sequence[object]]  # place, cells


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
        origin.notice(
            "title",
            f"this is the header; left out {len(above)} row(s) above it, from {shown(above[0])}",
            place,
        )


def check_header(names: list[str], origin: Origin, place: str = "") -> None:
    if len(names) > MAX_COLUMNS:
        raise origin.error(f"more than {MAX_COLUMNS:,} columns; keep those you need", place)
    for name, count in Counter(names).items():
        if count > 1:
            raise origin.error(
                f"{count} columns are named {shown(name)}; rename or remove all but one "
                "(or, if this row is data, add a header above it)",
                place,
            )


def sheet_table(header_row: GridRow, rows: Iterable[GridRow], origin: Origin) -> Table:
    """`grid_table` for a spreadsheet's cells, which may be guarded."""

    def bare(row: GridRow) -> GridRow:
        place, written = row
        cells = [unguarded(cell) if isinstance(cell, str) else cell for cell in written]
        if cells != written:
            cell = next(old for old, new in zip(written, cells, strict=True) if old != new)
            message = f"the first apostrophe of {shown(cell)} is a spreadsheet's guard, not text"
            origin.notice("guard", f"{message}; to keep one, double it", place)
        return place, cells

    return grid_table(bare(header_row), map(bare, rows), origin)


def grid_table(header_row: GridRow, rows: Iterable[GridRow], origin: Origin) -> Table:
    place, cells = header_row
    names = ["" if cell is None else str(cell).strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    del names[MAX_COLUMNS + 1 :]  # enough to be refused
    header = [name or f"column {number}" for number, name in enumerate(names, 1)]
    check_header(header, origin, place)

    def records() -> Iterator[TableRow]:
        for place, cells in rows:
            named = [*cells[: len(names)], *[""] * (len(names) - len(cells))]
            if filled(cells[len(names) :]):
                origin.notice("unnamed", "left out cells that have no header above them", place)
            if len(names) > 1 and [str(cell).strip() for cell in named] == names:
                origin.notice("repeated header", "left out a repeat of the header", place)
            else:
                yield TableRow(place, dict(zip(header, named, strict=True)))

    return Table(header, records())
