"""Whether a table marks spans, and how; and one record's text and spans."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ufo_jax.files import offsets
from ufo_jax.files.cells import CellError, as_text
from ufo_jax.files.columns import ColumnRoles
from ufo_jax.files.limits import HEADER_SEARCH_ROWS, SAMPLE_ROWS
from ufo_jax.files.names import ROW_NUMBERS, SPAN_NAMES, TEXT_NAMES, USUAL_NAMES, plain_name
from ufo_jax.files.nested import cell_at
from ufo_jax.files.offsets import span_list
from ufo_jax.files.shaping import checked_cell
from ufo_jax.files.span_cells import MARK, from_marks, from_values
from ufo_jax.files.table import Origin, Table, TableRow, listed, peeked, shown
from ufo_jax.files.tags import tag_columns, tokens_of
from ufo_jax.tasks.items import is_absent
from ufo_jax.tasks.spans import Span, Spans
from ufo_jax.text.words import cuts_word, words_of


class Marking(NamedTuple):
    """A row's offsets are read if it has any, or else the marks in its text, or else its values."""

    spans: list[str]
    marks: bool
    fields: list[str]
    counting: offsets.Counting


def shows_spans(table: Table, origin: Origin, *, labelled: bool) -> tuple[bool, Table]:
    """Whether its first rows mark spans, and have no label that would make it another task."""
    if len(table.header) == 1 and not labelled:
        return False, table
    start, table = peeked(table, HEADER_SEARCH_ROWS)
    if "spans" in table.answers.values() or (table.layout.spans and "spans" in table.header):
        return True, table
    lists = tag_columns(start) or _span_columns(table.header, start)
    # Prodigy's "answer" is a verdict on the spans.
    others = {plain_name(name) for name in table.header if name not in lists} - {"answer"}
    texts = [name for name in table.header if plain_name(name) in TEXT_NAMES]
    if others & {"head", "pronoun"}:
        return False, table
    places = ["{} {} {}".format(*offsets.span_parts(row.cells)) for row in start]
    if labelled and start and all(re.match("[0-9]{1,5} [0-9]{1,5} (?!None)", p) for p in places):
        raise origin.error(
            "each row has a start, an end and a label, as a span does; give each text one row, "
            'with a list such as [[8, 12, "number"]] under spans, or pass --task classification'
        )
    if others & {"label", "accept", "cats", "choice", *USUAL_NAMES["label"]}:
        return False, table
    marked = sum(bool(MARK.search(_joined(row, texts))) for row in start) if labelled else 0
    is_sheet = "spans" in others  # as `suggest` writes it, to be marked in part
    return bool(lists) or (marked > 0 and (is_sheet or 2 * marked >= len(start))), table


def find_marking(
    table: Table,
    roles: ColumnRoles,
    rows: Sequence[TableRow],
    known: Collection[str],
    origin: Origin,
) -> Marking | None:
    """None where nothing is marked. `known` are the task's labels."""
    texts = roles.columns["text"]
    spans, fields = (roles.columns.get(role, []) for role in ("spans", "fields"))
    lists = [] if spans or fields else _span_columns(table.header, rows)
    spans = spans or [n for n in lists if any(span_list(row.cells.get(n)) for row in rows)]
    if lists and len(spans := ["spans"] if table.layout.spans else spans) > 1:
        raise origin.error(f"{listed(spans)} could each be the spans; give --column spans=NAME")
    has_offsets = any(span_list(cell_at(row.cells, name)) for row in rows for name in spans)
    sheet = [name for name in table.header if plain_name(name) == "spans"]
    if not fields or not any(offsets.holds_spans(row.cells.get(n)) for row in rows for n in sheet):
        spans = spans or sheet or lists[:1]  # There, "none" tells an empty row from an unread one.
    bare = [row for row in rows if all(is_absent(cell_at(row.cells, name)) for name in spans)]
    marks = any(MARK.search(_joined(row, texts)) for row in bare)
    if not (fields or has_offsets or (marks and not table.answers)):
        free = [name for name in table.header if name not in (*texts, *spans, *table.aside)]
        free = [name for name in free if plain_name(name) not in ROW_NUMBERS]
        named = [name for name in table.header if name in (*known, *table.answers.values())]
        named = [name for name in named if name not in (*texts, *spans)]
        found = [name for name in free if name not in named and _holds_values(name, texts, rows)]
        if fields := named + found:
            others = [name for name in free if name not in fields]
            but = f", not {listed(others)}" if others else ""
            message = f"the values to find are in {listed(fields)}{but}"
            origin.notice("fields", f"{message}; --column fields=A,B changes that")
    if not (marks or fields or (spans and len(bare) < len(rows))):
        return None
    given = [_marked(row, _joined(row, texts), spans) for row in rows]
    usual = offsets.Counting(table.layout.unit, table.layout.inclusive)
    return Marking(spans, marks, fields, offsets.settle_counting(given, usual, origin))


def text_of(record: TableRow, columns: Sequence[str], origin: Origin) -> str:
    """Exactly as it is written, since offsets count its characters."""
    try:
        cells = [checked_cell(record, column, origin) for column in columns]
        text = "\n".join(cell if isinstance(cell, str) else as_text(cell) for cell in cells)
    except CellError as error:
        raise CellError(f"the text cell {error}") from None
    if not as_text(text):
        raise CellError("the text cell is empty; fill it in or remove the row")
    return text


def spans_of(
    record: TableRow, number: int, text: str, marking: Marking, origin: Origin
) -> tuple[str, Spans | None]:
    """The text without any marks, and its spans; None where nobody has looked for them."""

    def tell(topic: str, message: str) -> None:
        origin.notice(topic, message, f"row {number}")

    cells = [cell_at(record.cells, name) for name in marking.spans]
    if given := [cell for cell in cells if not is_absent(cell)]:
        if odd := [cell for cell in given if span_list(cell) is None]:
            raise CellError(f'the spans are {shown(odd[0])}; give [[8, 12, "number"]], or none')
        spans = offsets.from_offsets(_marked(record, text, marking.spans), marking.counting)
    else:
        text, spans = from_marks(text, tell) if marking.marks else (text, [])
        if marking.fields and not spans:
            values = {name: checked_cell(record, name, origin) for name in marking.fields}
            spans = from_values(text, values, tell)
        if marking.spans and not spans and span_list(record.cells.get("spans")) != []:
            tell("blank", "nothing is marked; if there is nothing to find, write none under spans")
            return text, None
    kept: list[Span] = []
    words = words_of(text)
    for span in sorted(dict.fromkeys(spans), key=lambda span: span.start - span.end):
        if text[span.start : span.end].isspace():
            raise CellError(f"the span {span.shown(text)} holds only space; mend its offsets")
        if outer := [other for other in kept if other.start < span.end and span.start < other.end]:
            both = [f"{own.label!r} {own.shown(text)}" for own in (span, outer[0])]
            tell(f"{number} {span}", "left out the {}, which overlaps the {}".format(*both))
            continue
        if cuts_word(words, span.start, span.end):
            tell(f"cut {number}", f"the span {span.shown(text)} cuts a word; check its offsets")
        kept.append(span)
    return text, [span._asdict() for span in sorted(kept)]


def _marked(row: TableRow, text: str, columns: Sequence[str]) -> offsets.Marked:
    spans = [span for name in columns for span in span_list(cell_at(row.cells, name)) or ()]
    return offsets.Marked(text, spans, tokens_of(row.cells))


def _span_columns(header: list[str], rows: Sequence[TableRow]) -> list[str]:
    """Tokens and sentences have offsets too, but no label. A model's suggestions do not count."""

    def lists_spans(name: str) -> bool:
        cells = (row.cells.get(name) for row in rows)
        if plain_name(name) in SPAN_NAMES:
            return any(offsets.holds_spans(cell) or span_list(cell) == [] for cell in cells)
        is_other = re.match("tokens|sents|predict|suggest|draft|relations", plain_name(name))
        return not is_other and any(map(offsets.holds_spans, cells))

    return list(filter(lists_spans, header))


def _joined(row: TableRow, texts: Sequence[str]) -> str:
    return "\n".join(str(cell_at(row.cells, name) or "") for name in texts)


def _holds_values(name: str, texts: Sequence[str], rows: Sequence[TableRow]) -> bool:
    """Whether half of its values are in their texts, and are not those texts."""
    found = []
    for row in [row for row in rows if row.cells.get(name) not in (None, "", [])][:SAMPLE_ROWS]:
        text = _joined(row, texts)
        try:
            spans = from_values(text, {name: row.cells[name]}, lambda *_: None)
        except CellError:
            spans = []
        found.append(any(end - start < len(text.strip()) for start, end, _ in spans))
    return 2 * sum(found) >= len(found) > 0
