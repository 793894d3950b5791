"""One row of delimited text → cells.

The `csv` module cannot do this job: it joins rows after a stray quote in a TSV file, and its
strict mode refuses a space after a closing quote.
"""

import re
from collections.abc import Iterator

from ufo_jax.files.limits import MAX_CELL_CHARACTERS

_OPENING = re.compile(' *"')
_QUOTES = re.compile('"+')
_SPACES = re.compile(" *")


class QuoteError(ValueError):
    """A quoted cell does not end properly."""


def split_row(text: str, delimiter: str, following: Iterator[str]) -> tuple[list[str], int]:
    """The cells, and how many of the `following` lines quoted cells ran on to.

    An empty `delimiter` means that there is one column.
    """
    if '"' not in text:
        return (text.split(delimiter) if delimiter else [text]), 0
    cells, position, extra_lines = [], 0, 0
    while True:
        if opening := _OPENING.match(text, position):
            parts, text, end = _read_quoted(text, opening.end(), following)
            cells.append("\n".join(parts).replace('""', '"'))
            extra_lines += len(parts) - 1
            if end < len(text) and text[end] != delimiter:
                raise QuoteError("a quote opens a cell and does not close at the cell's end")
        else:
            end = text.find(delimiter, position) if delimiter else -1
            end = len(text) if end < 0 else end
            cells.append(text[position:end])
        if end == len(text):
            return cells, extra_lines
        position = end + 1


def _read_quoted(text: str, start: int, following: Iterator[str]) -> tuple[list[str], str, int]:
    """The cell's lines, the line on which it closes, and the position after it there."""
    parts, size = [], 0
    while True:
        for run in _QUOTES.finditer(text, start):
            if len(run[0]) % 2:
                parts.append(text[start : run.end() - 1])
                spaces = _SPACES.match(text, run.end())
                return parts, text, spaces.end() if spaces else run.end()
        parts.append(text[start:])
        size += len(parts[-1]) + 1
        if size > MAX_CELL_CHARACTERS:
            raise QuoteError(f"a quote does not close within {MAX_CELL_CHARACTERS:,} characters")
        if (line := next(following, None)) is None:
            raise QuoteError("a quote opens and never closes")
        text, start = line, 0
