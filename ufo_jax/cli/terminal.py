"""Results to standard output and notices to standard error, with no raw control characters."""

import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ufo_jax.errors import notices
from ufo_jax.evaluation.display import UNPRINTABLE, printable

_CELL_LENGTH = 60
_NOTICES_REMEMBERED = 1000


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


def show_json(value: object) -> None:
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    write(json_text(value, ascii_only=not is_utf8) + "\n")


def tell(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def json_text(value: object, *, ascii_only: bool = False) -> str:
    text = json.dumps(value, ensure_ascii=ascii_only, default=str)
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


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
    """Prints a notice once: rows are checked before the model loads, and again by the model."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self._seen:
            tell(f"notice: {message}" if record.levelno >= logging.WARNING else message)
        if len(self._seen) < _NOTICES_REMEMBERED:
            self._seen.add(message)


@contextmanager
def showing_notices() -> Iterator[None]:
    printer, level, propagate = _NoticePrinter(), notices.level, notices.propagate
    notices.addHandler(printer)
    notices.setLevel(logging.INFO)
    notices.propagate = False
    try:
        yield
    finally:
        notices.removeHandler(printer)
        notices.setLevel(level)
        notices.propagate = propagate
