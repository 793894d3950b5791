"""What every format is read into: named columns and a stream of records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple, Self

from ufo_jax.errors import InputError, notices
from ufo_jax.files.limits import MAX_CELL_CHARACTERS, MAX_NESTING


class TableRow(NamedTuple):
    place: str  # as the user's editor shows it: "line 7", "row 7"
    cells: dict[str, object]


class Table(NamedTuple):
    header: list[str]
    records: Iterator[TableRow]
    plain_text: bool = False
    keyed: bool = False  # each record names its own cells, as in JSON
    first: dict[str, object] | None = None  # the first row's cells, where `keyed`
    aside: Sequence[str] = ()  # columns that are no part of an item, whatever they hold


def peeked(table: Table, count: int | None) -> tuple[list[TableRow], Table]:
    """The first rows, and a table that still holds them."""
    start = list(islice(table.records, count))
    return start, table._replace(records=chain(start, table.records))


class DoubtfulCell(str):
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


def check_limits(value: object, origin: Origin, place: str, depth: int = 0) -> None:
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARACTERS:
            raise origin.error(TOO_LONG, place)
        if not value.isascii():
            _check_characters(value, origin, place)
    elif isinstance(value, dict | list):
        if depth > MAX_NESTING:
            raise origin.error(TOO_DEEP, place)
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            check_limits(inner, origin, place, depth + 1)


def _check_characters(text: str, origin: Origin, place: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        half = shown(text[error.start])
        raise origin.error(f"{half} is half of a character; remove it", place) from None
