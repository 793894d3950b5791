"""One row of delimited text → cells."""

import contextlib
import csv
import re
from collections.abc import Iterable
from itertools import chain, tee

from ufo_jax.files.limits import MAX_CELL_CHARACTERS

ONE_COLUMN = "\0"  # a delimiter that no line holds

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
_REASONS = {
    "unexpected end": "a quote opens and never closes",
    "field larger": f"a quote does not close within {MAX_CELL_CHARACTERS:,} characters",
}


class QuoteError(ValueError):
    """A quoted cell does not end properly."""


def split_row(text: str, delimiter: str, following: Iterable[str] = ()) -> tuple[list[str], int]:
    """The cells, and how many of the `following` lines quoted cells ran on to."""
    if '"' not in text:
        return text.split(delimiter), 0
    if ' "' not in text:  # As programs write it, and much the quickest way
        with contextlib.suppress(csv.Error):
            return next(csv.reader([text], delimiter=delimiter, strict=True)), 0
    mark = re.escape(delimiter)
    padded = bool(re.search(f'(^|{mark}) +"', text))
    written, again = tee(f"{line}\n" for line in chain([text], following))
    # People type a space after a closing quote, which strict reading refuses.
    for lines in (written, (re.sub(f'" +(?={mark}|$)', '"', line) for line in again)):
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
        try:
            return next(reader), reader.line_num - 1
        except csv.Error as error:
            reason = next((ours for its, ours in _REASONS.items() if its in str(error)), None)
    raise QuoteError(reason or "a quote opens a cell and does not close at the cell's end")
