"""Excel workbooks, with each cell as the text that the sheet shows."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count, islice
from typing import BinaryIO

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from ufo_jax.errors import InputError
from ufo_jax.files.grid import GridRow, IsColumnName, find_header, grid_table, notice_title
from ufo_jax.files.limits import HEADER_SEARCH_ROWS, MAX_WORKBOOK_BYTES
from ufo_jax.files.table import DoubtfulCell, Origin, Table, TypedCell, listed, shown

_FIXED_FORMAT = re.compile(r"(#,##)?(0+)(?:\.(0+))?(%?)")
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)["']""")
_FORMULA = re.compile(rb"<(\w+:)?f[\s/>]")


def read_workbook(stream: BinaryIO, origin: Origin, is_name: IsColumnName, sheet: str) -> Table:
    with _reading(origin):
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise origin.error(f"it unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; save it as CSV")
        results = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    titles = [page.title for page in results.worksheets]
    if sheet and sheet not in titles:
        raise origin.error(f"there is no sheet {shown(sheet)}; choose from {listed(titles)}")
    visible = [title for title in titles if results[title].sheet_state == "visible"]
    wanted = [sheet] if sheet else visible
    rows = {title: _rows(stream, results[title], origin) for title in wanted}
    starts = {title: list(islice(rows[title], HEADER_SEARCH_ROWS)) for title in wanted}
    headers = {
        title: find_header((cells for _, cells in start), is_name)
        for title, start in starts.items()
        if start
    }
    title = _choose_sheet([title for title in headers if headers[title]], list(headers), origin)
    position = header.position if (header := headers[title]) else 0
    above, (header_row, *below) = starts[title][:position], starts[title][position:]
    notice_title([" ".join(map(str, cells)).strip() for _, cells in above], origin, header_row[0])
    return grid_table(header_row, chain(below, rows[title]), origin)


def _choose_sheet(with_header: list[str], with_cells: list[str], origin: Origin) -> str:
    if not with_cells:
        raise origin.error("the file is empty; give one with at least one row")
    title = (with_header or with_cells)[0]
    if len(with_header) > 1:
        raise origin.error(
            f"the sheets {listed(with_header)} each hold a table; name one, as in "
            f"{f'{origin.name}#{title}'!r}"
        )
    if others := [other for other in with_cells if other != title]:
        origin.notice("sheets", f"read the sheet {shown(title)}, and left out {listed(others)}")
    return title


@contextmanager
def _reading(origin: Origin) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever zip, XML or lookup error it meets
        raise origin.error(
            f"this is not an xlsx workbook that can be read ({error}); unpack it if it is a zip "
            "archive, or save it again as xlsx or CSV"
        ) from None


def _rows(stream: BinaryIO, results: ReadOnlyWorksheet, origin: Origin) -> Iterator[GridRow]:
    with _reading(origin):
        merges, has_formulas = _survey(results)
        # Some programs record a wrong size, and openpyxl would stop there.
        results.reset_dimensions()
        pairs = ((row, row) for row in results.iter_rows())
        if has_formulas:  # openpyxl gives formulas or results; it takes both to miss a result.
            formulas = openpyxl.load_workbook(stream, read_only=True)[results.title]
            formulas.reset_dimensions()
            pairs = (pair for pair in zip(results.iter_rows(), formulas.iter_rows(), strict=True))
    merged: dict[int, tuple[int, str]] = {}  # column → the last row of its merged cell, its text
    for number in count(1):
        with _reading(origin):
            if (both := next(pairs, None)) is None:
                return
            cells = [_text(result, formula) for result, formula in zip(*both, strict=True)]
        for column, last in merges.get(number, ()):
            merged[column] = last, cells[column] if column < len(cells) else ""
        if any(map(str.strip, cells)):
            for column, (last, text) in merged.items():
                if number <= last:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            yield f"sheet row {number}", cells


def _survey(sheet: ReadOnlyWorksheet) -> tuple[dict[int, set[tuple[int, int]]], bool]:
    """The merged cells, as first row → column and last row, and whether there is any formula.

    openpyxl gives merged cells only with the whole sheet in memory.
    """
    merges, has_formulas, text = defaultdict(set), False, b""
    with sheet._get_source() as source:
        while chunk := source.read(1 << 20):
            text = text[-100:] + chunk  # A tag may lie across two chunks.
            has_formulas = has_formulas or bool(_FORMULA.search(text))
            for cells in _MERGE.findall(text):
                column, first, _, last = range_boundaries(cells.decode())
                merges[first].add((column - 1, last))
    return merges, has_formulas


def _text(cell: ReadOnlyCell, formula: ReadOnlyCell) -> str:
    value = cell.value
    if value is None:
        if formula.data_type != "f" or cell.data_type == "str":  # "str": the result is ""
            return ""
        reason = "is a formula with no saved result; open the file in a spreadsheet and save it"
        return DoubtfulCell.of(getattr(formula.value, "text", formula.value), reason, usable=False)
    if cell.data_type == "e":
        return DoubtfulCell.of(value, "is a formula's error; mend or clear it", usable=False)
    if isinstance(value, str):
        text = _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), value)
        return text.replace("\r\n", "\n")
    typed = _shown(value, cell.number_format).holding(value)
    typed.number_format = cell.number_format
    return typed


def _shown(value: object, number_format: str) -> TypedCell:
    if isinstance(value, bool):
        return TypedCell("TRUE" if value else "FALSE")
    if isinstance(value, int | float):
        return _number_text(value, number_format)
    reason = "is stored as a date or a time; if it was typed otherwise, format it as text"
    return DoubtfulCell.of(str(value).removesuffix(" 00:00:00"), reason, usable=True)


def _number_text(value: float, number_format: str) -> TypedCell:
    exact = str(value) if isinstance(value, int) else f"{value:.15g}"
    if number_format in ("General", "@"):
        return TypedCell(exact)
    if fixed := _FIXED_FORMAT.fullmatch(number_format):
        grouping, whole, fraction, percent = fixed.groups("")
        scaled = value * 100 if percent else value
        if abs(round(scaled, len(fraction)) - scaled) < 1e-9:  # the format hides no digit
            width = len(whole) + len(fraction) + bool(fraction)
            return TypedCell(f"{scaled:0{width}{grouping[1:2]}.{len(fraction)}f}{percent}")
    reason = f"is a number shown as {shown(number_format)}; to keep that look, store it as text"
    return DoubtfulCell.of(exact, reason, usable=True)
