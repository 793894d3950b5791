"""CSV, TSV and plain text."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ufo_jax.files.grid import GridRow, IsColumnName, filled, find_header, grid_table, notice_title
from ufo_jax.files.limits import HEADER_SEARCH_ROWS
from ufo_jax.files.lines import Line, Lines
from ufo_jax.files.names import plain_name
from ufo_jax.files.quoting import ONE_COLUMN, QuoteError, split_row
from ufo_jax.files.table import Origin, Table, TableRow, shown

_DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}
_EXCEL_HINT = re.compile(r'"?sep=.?"?\s*', re.IGNORECASE)
_HOW_TO_QUOTE = 'put the whole cell in quotes, and write a quote inside it as ""'


class _Dialect(NamedTuple):
    delimiter: str
    header: Line
    known_names: int


def read_delimited(lines: Lines, origin: Origin, is_name: IsColumnName, *, tabs: bool) -> Table:
    """Read a file that is known to be a table. `tabs` says that its name promises TSV."""
    sample = _sample(lines, origin)
    dialect = _find_dialect(sample, is_name) or _guess_dialect(sample)
    return _read_table(lines, sample, dialect, origin, tabs=tabs)


def read_table_or_texts(lines: Lines, origin: Origin, is_name: IsColumnName) -> Table:
    """Read a table if there is a header to show for it, or else one text a line."""
    sample = _sample(lines, origin)
    dialect = _find_dialect(sample, is_name)
    if dialect and dialect.delimiter == ONE_COLUMN:
        if dialect.header == sample[0]:
            origin.notice("header", "read as a header, not as a text", dialect.header.place)
            return _read_table(lines, sample, dialect, origin, tabs=False)
    elif dialect and not _is_prose(dialect, is_name):
        is_sure = dialect.known_names > 1
        if is_sure or _next_row_fits(lines, dialect):
            if not (is_sure or _has_sure_name(dialect)):
                message = f"{shown(dialect.header.text)} is read as a header, not as a text"
                origin.notice("header", message, dialect.header.place)
            return _read_table(lines, sample, dialect, origin, tabs=False)
    for delimiter, word in _DELIMITERS.items():
        widths = {len(_split_alone(line.text, delimiter)) for line in sample}
        if len(sample) > 2 and len(widths) == 1 and widths != {1}:
            origin.notice(
                "plain",
                f"no header was found, so each line is one text, {word}s included; if this is a "
                "table, add a header or name its columns with --column",
            )
    return Table(["text"], _texts(lines), plain_text=True)


def _is_prose(dialect: _Dialect, is_name: IsColumnName) -> bool:
    """In "Hello, question", a space follows the comma and a usual name is just a word."""
    text, delimiter = dialect.header.text, dialect.delimiter
    if f"{delimiter} " not in text or _has_sure_name(dialect):
        return False
    return not all(map(is_name, _split_alone(text, delimiter)))


def _has_sure_name(dialect: _Dialect) -> bool:
    cells = _split_alone(dialect.header.text, dialect.delimiter)
    return not {"id", "text", "label"}.isdisjoint(map(plain_name, cells))


def _texts(lines: Lines) -> Iterator[TableRow]:
    """Row n is line n, so blank lines count, unless they end the file."""
    done = 0
    for line in lines:
        if line.text.strip():
            for number in range(done + 1, line.number):
                yield TableRow(f"line {number}", {"text": ""})
            yield TableRow(line.place, {"text": line.text})
            done = line.number


def _sample(lines: Lines, origin: Origin) -> list[Line]:
    written = (
        line
        for line in lines.ahead()
        if line.text.strip().strip(',;\t "') and not _EXCEL_HINT.fullmatch(line.text)
    )
    if sample := list(islice(written, HEADER_SEARCH_ROWS)):
        return sample
    raise origin.error("the file is empty; give one with at least one row")


def _split_alone(text: str, delimiter: str) -> list[str]:
    try:
        return split_row(text, delimiter)[0]
    except QuoteError:
        return text.split(delimiter)


def _find_dialect(sample: list[Line], is_name: IsColumnName) -> _Dialect | None:
    """The delimiter and the line that together give the best header."""
    found: list[tuple[tuple[int, int, int], _Dialect]] = []
    for delimiter in _DELIMITERS:
        rows = [_split_alone(line.text, delimiter) for line in sample]
        if header := find_header(rows, is_name):
            width = len(rows[header.position])
            line = sample[header.position]
            dialect = _Dialect(delimiter if width > 1 else ONE_COLUMN, line, header.known_names)
            # A known word in the middle of a text is not a header: no other row has its width.
            fitting = sum(len(row) == width for row in rows[header.position :])
            if width == 1 or header.known_names > 1 or not header.position or fitting > 1:
                found.append(((header.known_names, -header.position, width), dialect))
    return max(found)[1] if found else None


def _guess_dialect(sample: list[Line]) -> _Dialect:
    """With no known name in sight, split the first line well enough to show it in an error."""
    delimiter = max(
        _DELIMITERS, key=lambda mark: sum(len(_split_alone(line.text, mark)) > 1 for line in sample)
    )
    return _Dialect(delimiter, sample[0], 0)


def _next_row_fits(lines: Lines, dialect: _Dialect) -> bool:
    following = (line.text for line in lines.ahead() if line.number > dialect.header.number)
    text = next((text for text in following if text.strip()), "")
    if not text:
        return dialect.known_names > 0  # a header with no rows under it
    width = len(_split_alone(dialect.header.text, dialect.delimiter))
    try:
        return len(split_row(text, dialect.delimiter, following)[0]) == width
    except QuoteError:
        return False


def _read_table(
    lines: Lines, sample: list[Line], dialect: _Dialect, origin: Origin, *, tabs: bool
) -> Table:
    header = dialect.header
    notice_title([line.text for line in sample[: sample.index(header)]], origin, header.place)
    while next(lines).number < header.number:
        pass
    if dialect.known_names:
        try:
            names = _take_row(header, lines, dialect.delimiter, 0, origin)
        except QuoteError as error:
            raise origin.error(f"{error}; {_HOW_TO_QUOTE}", header.place) from None
    else:
        names = _split_alone(header.text, dialect.delimiter)
    delimiter = "\t" if tabs and dialect.delimiter == ONE_COLUMN else dialect.delimiter
    return grid_table((header.place, names), _rows(lines, delimiter, len(names), origin), origin)


def _rows(lines: Lines, delimiter: str, width: int, origin: Origin) -> Iterator[GridRow | TableRow]:
    usual_width = 0
    for line in lines:
        if not line.text.strip():
            continue
        try:
            cells = _take_row(line, lines, delimiter, usual_width or width, origin)
        except QuoteError as error:
            yield TableRow(line.place, {}, f"{error}; {_HOW_TO_QUOTE}")
            continue
        if delimiter == ONE_COLUMN and "," in line.text and not line.text.lstrip().startswith('"'):
            message = "the header has one column, so each line is one text, commas included"
            origin.notice("one column", message, line.place)
        # In one column, "" is how a program writes an empty text, as opposed to an empty row.
        if len(cells) > 1 and not any(map(str.strip, cells)):
            continue
        # Some programs end each row with a delimiter; in only some rows, it is a slipped cell.
        if not usual_width:
            usual_width = width if filled(cells[width:]) else max(width, len(cells))
        if len(cells) != usual_width or (usual_width > width and filled(cells[width:])):
            yield TableRow(line.place, {}, _ragged(len(cells), usual_width, delimiter))
        else:
            yield line.place, cells


def _ragged(found: int, expected: int, delimiter: str) -> str:
    word = _DELIMITERS[delimiter]
    mend = f"add the missing {word}, or " if found < expected else ""
    return (
        f"this row has {found} cell(s) where the rows above have {expected}; "
        f"{mend}put quotes around a text that holds a {word} or a line break"
    )


def _take_row(line: Line, lines: Lines, delimiter: str, width: int, origin: Origin) -> list[str]:
    """Spreadsheets quote TSV cells and other programs do not, so see which reading fits.

    A quote that never closes takes no later line with it.
    """
    if '"' not in line.text:
        return line.text.split(delimiter)
    literal = line.text.split("\t")
    try:
        cells, extra_lines = split_row(line.text, delimiter, (own.text for own in lines.ahead()))
    except QuoteError:
        if delimiter != "\t":
            raise
        return literal
    if delimiter == "\t" and len(literal) == width:
        if len(cells) != width:
            return literal
        spanned = [later.text for later in islice(lines.ahead(), extra_lines)]
        if spanned and all(text.count("\t") == width - 1 for text in spanned if text.strip()):
            origin.notice(
                "open quote",
                "a quote opens here and closes on a later line; the lines are whole rows, so "
                "they are read as separate rows (if they are one cell, save the file as CSV)",
                line.place,
            )
            return literal
    for _ in range(extra_lines):
        next(lines)
    return cells
