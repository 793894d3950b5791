"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from ufo_jax.files.grid import GridRow, IsColumnName, check_header, grid_table
from ufo_jax.files.layouts import DOCUMENTS
from ufo_jax.files.limits import SAMPLE_ROWS
from ufo_jax.files.lines import Line, Lines
from ufo_jax.files.names import plain_name
from ufo_jax.files.nested import DECODER, members, named_values, select
from ufo_jax.files.prose import is_prose, mostly_prose
from ufo_jax.files.sections import holds_examples
from ufo_jax.files.table import TOO_DEEP, Origin, Table, TableRow, listed, shown

_WRAPPER_KEYS = {"data", "rows", "records", "examples", "items"}
_TEST_KEYS = {"test", "val", "valid", "validation"}
_VALUE_START = re.compile(r"\S")
_Values = Iterable[tuple[str, object]]  # place, value


def looks_like_json(text: str) -> bool:
    """True for the first line of JSON, and false for a text such as "[urgent] Call me"."""
    return bool(re.match(r'\s*(\[\s*)*(\{\s*("|\}|$)|\[\s*("|\]\s*$|$))', text))


def read_json(lines: Lines, origin: Origin, is_name: IsColumnName, part: str) -> Table:
    written = (line for line in lines.ahead() if line.text.strip())
    start = list(islice(written, 3))
    if not start:
        raise origin.error("the file is empty; give one with at least one row")
    first, *later = (not isinstance(_decode(line)[-1][1], ValueError) for line in start)
    if later and not part and (first or all(later)):
        values = (value for line in lines for value in _decode(line))
        return _table(values, origin, is_name, SAMPLE_ROWS)
    decoded = _decode(Line(1, lines.whole()))
    if decoded and isinstance(decoded[-1][1], ValueError):
        raise origin.error(str(decoded[-1][1]), decoded[-1][0])
    return document_table([value for _, value in decoded], origin, is_name, part)


def document_table(values: list[object], origin: Origin, is_name: IsColumnName, part: str) -> Table:
    """`part` is the key whose rows are wanted, if any."""
    if part:
        parts = values[0] if len(values) == 1 and isinstance(values[0], dict) else {}
        if part not in parts:
            mend = f"choose from {listed(list(parts))}" if parts else "name the file alone"
            raise origin.error(f"there is no part {shown(part)}; {mend}")
        values = [parts[part]]
    rows = _rows_of(values[0], origin, is_name) if len(values) == 1 else values
    numbered = ((f"row {number}", row) for number, row in enumerate(rows, 1))
    return _table(numbered, origin, is_name, len(rows))


def _decode(source: Line) -> list[tuple[str, object]]:
    """The values that follow one another in `source`, or else its fault, as a ValueError."""
    end, values = 0, []
    while start := _VALUE_START.search(source.text, end):
        try:
            value, end = DECODER.raw_decode(source.text, start.start())
        except json.JSONDecodeError as error:
            near = shown(source.text[max(0, error.pos - 20) : error.pos + 20])
            fault = f"{error.msg.removesuffix(' at')} at column {error.colno}, near {near}"
            line = source.number + error.lineno - 1
            return [(f"line {line}", ValueError(f"not valid JSON ({fault}); mend it there"))]
        except (ValueError, RecursionError) as error:
            reason = TOO_DEEP if isinstance(error, RecursionError) else str(error)
            return [("" if "\n" in source.text else source.place, ValueError(reason))]
        values.append((source.place, value))
        if end == len(source.text):
            break
    return values


def _rows_of(document: object, origin: Origin, is_name: IsColumnName) -> list[object]:
    """The rows of a list, of an object that wraps one, of columns, or of texts by label."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if all(isinstance(document.get(key), list) for key in ("columns", "data")):
        return [document["columns"], *document["data"]]
    for sign, path in DOCUMENTS.items():
        if select(document, sign):
            groups = list(named_values(document, path))
            return [
                {"intent": name} | row if len(groups) > 1 and isinstance(row, dict) else row
                for name, rows in groups
                for row in members(rows)
            ]
    named = [value for key, value in document.items() if is_name(key)]
    lists = [key for key, value in document.items() if _holds(dict, value)]
    is_row = any(not isinstance(value, list | dict) for value in named)
    if is_row and _WRAPPER_KEYS.isdisjoint(lists):
        return [document]
    has_lists = any(isinstance(value, list) for value in document.values())
    if has_lists and not {"text", "label"} & set(map(plain_name, document)):
        document = {
            key: value
            for key, value in document.items()
            if value is not None
            and holds_examples(key, value if isinstance(value, list) else (), origin)
        }
    lists = [key for key in document if key in lists or (not named and _holds(list, document[key]))]
    if "train" in document and _TEST_KEYS & document.keys():
        lists = list(document)
    elif _is_by_label(document, is_name) and len(lists) < sum(map(bool, document.values())):
        origin.notice("shape", f"{listed(list(document))} are read as labels, each with its texts")
        return [{"text": text, "label": label} for label in document for text in document[label]]
    if len(lists) > 1:
        example = f"{origin.name}#{'train' if 'train' in lists else lists[0]}"
        raise origin.error(
            f"there are rows under each of {listed(lists)}; name one, as in {example!r}, or keep "
            "one list a file"
        )
    if lists:
        if beside := [key for key, value in document.items() if is_prose(value)]:
            message = f"left out {listed(beside)}; to have it read, put it in each row"
            origin.notice("beside the rows", message)
        return document[lists[0]]
    if named and all(isinstance(value, list | dict) for value in document.values()):
        return _transpose(document, origin)
    if document and all(isinstance(value, dict) for value in document.values()):
        return list(document.values())
    return [document]


def _is_by_label(document: dict[str, object], is_name: IsColumnName) -> bool:
    """{"billing": [texts], "shipping": [texts]}. Lists of one length may be columns instead."""
    groups = [value for value in document.values() if isinstance(value, list)]
    if len(groups) < max(2, len(document)) or {"text", "label"} & set(map(plain_name, document)):
        return False
    named = sum(map(is_name, document))
    return not named or (named < len(groups) and len(set(map(len, groups))) > 1)


def _holds(kind: type, value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)


def _transpose(
    document: dict[str, list[object] | dict[object, object]], origin: Origin
) -> list[object]:
    columns: dict[str, Mapping[object, object]] = {
        name: cells if isinstance(cells, dict) else dict(enumerate(cells))
        for name, cells in document.items()
    }
    keys = next(iter(columns.values())).keys()
    if any(cells.keys() != keys for cells in columns.values()):
        raise origin.error(f"the columns {listed(list(columns))} differ in length; even them up")
    return [{name: cells[key] for name, cells in columns.items()} for key in keys]


def _table(values: _Values, origin: Origin, is_name: IsColumnName, header_records: int) -> Table:
    values = iter(values)
    if (first := next(values, None)) is None:
        return Table([], iter(()), keyed=True)
    if isinstance(names := first[1], list):
        rows = _even_lists(chain([first], values), len(names))
        sample = list(islice(rows, header_records))
        header = _pair_names([row[1] for row in sample if not isinstance(row, TableRow)], is_name)
        rows = chain(sample if header else sample[1:], rows)
        return grid_table((first[0], header or names), rows, origin, guarded=False)
    records = _records(chain([first], values), origin)
    start = list(islice(records, header_records))
    header = list({name: None for record in start for name in record.cells})
    if not header:
        empty = 'the objects are empty; give each a key such as "text"'
        raise origin.error(start[0].problem or empty, start[0].place)
    return Table(header, chain(start, records), keyed=True)


def _pair_names(rows: list[Sequence[object]], is_name: IsColumnName) -> list[str]:
    """The header of [["wake me at noon", "alarm"], …], or none if the first row may be one."""
    if len(rows[0]) != 2 or all(isinstance(cell, str) and is_name(cell) for cell in rows[0]):
        return []
    if isinstance(rows[0][1], dict) and "entities" in rows[0][1]:  # spaCy's training data
        return ["text", "spans"]
    first, second = zip(*rows, strict=True)
    swapped = mostly_prose(second) and not mostly_prose(first)
    texts, labels = (second, first) if swapped else (first, second)
    if labels[0] in labels[1:] or (is_prose(texts[0]) and not mostly_prose(labels)):
        return ["label", "text"] if swapped else ["text", "label"]
    return []


def _even_lists(values: _Values, width: int) -> Iterator[GridRow | TableRow]:
    for place, value in values:
        cells = value if isinstance(value, list) and len(value) == width else None
        yield _broken(place, value, f"a list of {width} cells") if cells is None else (place, cells)


def _broken(place: str, value: object, wanted: str) -> TableRow:
    fault = value if isinstance(value, ValueError) else f"{shown(value)} is no row; give {wanted}"
    return TableRow(place, {}, str(fault))


def _records(values: _Values, origin: Origin) -> Iterator[TableRow]:
    spellings: dict[str, str] = {}  # "Label" in one row and "label" in another are one column
    as_spelt: list[str] = []  # The last keys that needed no change
    for place, value in values:
        if isinstance(value, dict) and list(value) == as_spelt:
            yield TableRow(place, value)
            continue
        if value is None or isinstance(value, str):
            value = {"text": value}
        if not isinstance(value, dict):
            yield _broken(place, value, 'an object such as {"text": "…"}')
            continue
        known = len(spellings)
        names = [spellings.setdefault(plain_name(key), key.strip()) for key in value]
        if len(spellings) > known:
            check_header(list(spellings.values()), origin, place)
        if len(set(names)) < len(names):  # such as "id" beside "_id"
            names = list(value)
        if names == list(value):
            as_spelt = names
        yield TableRow(place, dict(zip(names, value.values(), strict=True)))
