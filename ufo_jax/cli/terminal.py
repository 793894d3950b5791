"""Results to standard output and notices to standard error, with no raw control characters."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ufo_jax.errors import kind_of_notice, notices
from ufo_jax.evaluation.display import json_text, printable

_CELL_LENGTH = 60
_NOTICES_REMEMBERED = 10_000
_SHOWN_OF_A_KIND = 3


class PipeClosed(Exception):
    """Whoever read standard output has stopped, as `head` does."""


def write(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would report the failure again.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise PipeClosed from None
        error.filename = "standard output"
        raise


def show(*lines: str) -> None:
    write("".join(f"{printable(line)}\n" for line in lines))


def is_utf8() -> bool:
    return (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"


def show_json(value: object) -> None:
    write(json_text(value, ascii_only=not is_utf8()) + "\n")


def tell(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def aligned(table: Sequence[Sequence[object]], alignment: str = "<") -> list[str]:
    """A table's lines. `alignment` has a < or > for the first columns; the rest go right."""
    cells = [[printable(cell, _CELL_LENGTH) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = alignment.ljust(len(widths), ">")
    return [
        "  ".join(f"{c:{s}{w}}" for c, s, w in zip(row, sides, widths, strict=True)).rstrip()
        for row in cells
    ]


class _NoticePrinter(logging.Handler):
    """Prints the first notices of each kind, and counts the rest, so that a rare one stands out."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[int] = set()  # Rows are checked before the model loads, and again by it.
        self._counts: Counter[str] = Counter()
        self._last: dict[str, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if hash(message) in self._seen:
            return
        if len(self._seen) < _NOTICES_REMEMBERED:
            self._seen.add(hash(message))
        if record.levelno < logging.WARNING:
            return tell(message)
        kind = kind_of_notice(message)
        if kind in self._counts or len(self._counts) < _NOTICES_REMEMBERED:
            self._counts[kind] += 1
        if self._counts[kind] > _SHOWN_OF_A_KIND:
            self._last[kind] = message
        else:
            tell(f"notice: {message}")

    def sum_up(self) -> None:
        for kind, message in self._last.items():
            more = self._counts[kind] - _SHOWN_OF_A_KIND - 1
            tell(f"notice: {message}" + (f" (and {more:,} more like it)" if more else ""))


@contextmanager
def showing_notices() -> Iterator[None]:
    printer, level, propagate = _NoticePrinter(), notices.level, notices.propagate
    notices.addHandler(printer)
    notices.setLevel(logging.INFO)
    notices.propagate = False
    try:
        yield
    finally:
        printer.sum_up()
        notices.removeHandler(printer)
        notices.setLevel(level)
        notices.propagate = propagate
