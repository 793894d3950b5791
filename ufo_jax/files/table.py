"""What every format is read into: named columns and a stream of records."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple, Self

from ufo_jax.errors import InputError, notices
from ufo_jax.files.layouts import Layout
from ufo_jax.files.limits import HEADER_SEARCH_ROWS, MAX_CELL_CHARACTERS, MAX_NESTING


class TableRow(NamedTuple):
    place: str  # as the user's editor shows it: "line 7", "row 7"
    cells: dict[str, object]
    problem: str | None = None  # why it cannot be read, in which case it has no cells


class Table(NamedTuple):
    header: list[str]
    records: Iterator[TableRow]
    plain_text: bool = False
    keyed: bool = False  # each record names its own cells, as in JSON
    aside: Sequence[str] = ()  # columns that are no part of an item, whatever they hold
    repeats: Mapping[str, list[str]] = {}  # a name that the header repeats → its columns
    layout: Layout = Layout()  # that of the tool which wrote it
    answers: Mapping[str, str] = {}  # a column that `predict` wrote → what it holds
    types: Mapping[str, Any] = {}  # a column → its Arrow type, where the file declares one


def peeked(table: Table, count: int | None) -> tuple[list[TableRow], Table]:
    """The first rows, and a table that still holds them."""
    start = list(islice(table.records, count))
    return start, table._replace(records=chain(start, table.records))


class TypedCell(str):
    """The text of a number, a date or the like. A typed output gets its `value` back."""

    value: object
    number_format = "General"  # As a spreadsheet shows it

    def holding(self, value: object) -> Self:
        self.value = value
        return self


class MapEntry(list[object]):
    """A key and its value, which Arrow gives and takes as a tuple."""


def stored_value(cell: object) -> object:
    """A cell as its file had it."""
    if isinstance(cell, str):
        return getattr(cell, "value", cell)
    if isinstance(cell, list):
        return (tuple if isinstance(cell, MapEntry) else list)(map(stored_value, cell))
    if isinstance(cell, dict):
        return {key: stored_value(inner) for key, inner in cell.items()}
    return cell


class DoubtfulCell(TypedCell):
    """A cell's text that may not be what its author meant. It matters only in a used column."""

    reason: str
    usable: bool

    @classmethod
    def of(cls, text: str, reason: str, *, usable: bool) -> Self:
        cell = cls(text)
        cell.reason, cell.usable = reason, usable
        return cell


@dataclass
class Origin:
    """Words errors and notices about one file."""

    name: str
    _noticed: set[str] = field(default_factory=set)

    def error(self, message: str, place: str = "") -> InputError:
        return InputError(self._locate(message, place))

    def notice(self, topic: str, message: str, place: str = "") -> None:
        """Give one notice for each topic, however many rows it concerns."""
        if topic not in self._noticed:
            self._noticed.add(topic)
            notices.warning("%s", self._locate(message, place))

    def _locate(self, message: str, place: str) -> str:
        return f"{self.name}, {place}: {message}" if place else f"{self.name}: {message}"


def shown(value: object, limit: int = 60) -> str:
    """A user's value, short and safe to print in a message."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[:limit]}…"


def listed(values: Sequence[object], limit: int = 10) -> str:
    more = f" and {len(values) - limit} more" if len(values) > limit else ""
    return ", ".join(shown(value) for value in values[:limit]) + more


TOO_DEEP = f"lists and objects are nested more than {MAX_NESTING} deep; flatten them"
TOO_LONG = f"a cell is longer than {MAX_CELL_CHARACTERS:,} characters; shorten or split it"
NAME_THE_ENCODING = "name its encoding, as in --encoding cp1250, or save it as UTF-8"
_SURROGATE = re.compile("[\ud800-\udfff]")


def checked(table: Table, origin: Origin) -> Table:
    """A row's fault costs that row. If none of the first rows is sound, the fault is the file's."""

    def rows() -> Iterator[TableRow]:
        start, rest = [], map(_with_any_fault, table.records)
        for row in islice(rest, HEADER_SEARCH_ROWS):
            start.append(row)
            if not row.problem:
                break
        if start and start[-1].problem:
            raise origin.error(str(start[0].problem), start[0].place)
        yield from chain(start, rest)

    return table._replace(records=rows())


def _with_any_fault(row: TableRow) -> TableRow:
    texts = [cell for cell in row.cells.values() if cell is not None and type(cell) is not int]
    try:  # One look at all the names and texts clears nearly every row.
        whole = "".join([*row.cells, *texts])  # type: ignore[list-item]
        if len(whole) <= MAX_CELL_CHARACTERS and (whole.isascii() or not _SURROGATE.search(whole)):
            return row
    except TypeError:
        pass
    return TableRow(row.place, {}, fault) if (fault := fault_in(row.cells)) else row


def fault_in(value: object, depth: int = 0) -> str | None:
    if isinstance(value, dict | list):
        if depth > MAX_NESTING:
            return TOO_DEEP
        inside = [*value, *value.values()] if isinstance(value, dict) else value
        for inner in inside:  # Nearly all are short ASCII texts, which are not worth a call.
            if isinstance(inner, str) and inner.isascii() and len(inner) <= MAX_CELL_CHARACTERS:
                continue
            if fault := fault_in(inner, depth + 1):
                return fault
    if not isinstance(value, str):
        return None
    if not value.isascii() and (half := _SURROGATE.search(value)):
        if "\udc80" <= half[0] <= "\udcff":  # Python keeps a byte that it cannot decode so.
            return f"this is not text in the file's encoding; {NAME_THE_ENCODING}"
        return f"{shown(half[0])} is half of a character; remove it"
    return TOO_LONG if len(value) > MAX_CELL_CHARACTERS else None
