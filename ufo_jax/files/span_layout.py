"""Whether a table marks spans, and how; and one record's text and spans."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ufo_jax.files.cells import CellError, as_text
from ufo_jax.files.columns import ColumnRoles
from ufo_jax.files.conll import from_tags
from ufo_jax.files.limits import HEADER_SEARCH_ROWS
from ufo_jax.files.names import ROW_NUMBERS, USUAL_NAMES, plain_name
from ufo_jax.files.nested import cell_at, field, members, structure
from ufo_jax.files.shaping import checked_cell
from ufo_jax.files.span_cells import (
    MARK,
    Absent,
    from_marks,
    from_offsets,
    from_values,
    holds_spans,
    span_list,
)
from ufo_jax.files.span_exports import is_label_studio, regions_of, results_of
from ufo_jax.files.table import Origin, Table, TableRow, listed, peeked
from ufo_jax.tasks.items import is_absent
from ufo_jax.tasks.spans import Span, Spans
from ufo_jax.text.words import cuts_word, words_of

_SPAN_NAMES = ("spans", "entities", "ents")
_WORD_NAMES, _TAG_NAMES = ("tokens", "words"), ("ner_tags", "tags", "labels")


class Marking(NamedTuple):
    """`way` is "spans" for offsets, "fields" for values, or "marks" for those in the text."""

    way: str
    columns: list[str]


def shows_spans(table: Table, *, labelled: bool) -> tuple[bool, Table]:
    """Whether its first rows mark spans, and have no label that would make it another task."""
    if len(table.header) == 1 and not labelled:
        return False, table
    start, table = peeked(table, HEADER_SEARCH_ROWS)
    if is_label_studio(table):
        results = [one for row in start for own in results_of(row.cells) for one in own]
        classes = {"choices", "taxonomy"} & {str(field(one, "type")) for one in results}
        return bool(regions_of(results)) and not classes, table
    lists = _span_columns(table.header, start) or _tag_columns(start)
    # Prodigy's "answer" is a verdict on the spans.
    others = {plain_name(name) for name in table.header if name not in lists} - {"answer"}
    if others & {"label", "accept", "cats", "choice", "head", "pronoun", *USUAL_NAMES["label"]}:
        return False, table
    texts = [name for name in table.header if plain_name(name) in {"text", *USUAL_NAMES["text"]}]
    return bool(lists) or (labelled and 2 * _marked_rows(texts, start) >= len(start) > 0), table


def joined_tokens(table: Table, origin: Origin) -> Table:
    """Lists of words and of their tags, as Hugging Face's data sets have them, become a text."""
    if {*table.header}.isdisjoint(_WORD_NAMES) or not {*table.header}.isdisjoint(_SPAN_NAMES):
        return table
    start, table = peeked(table, 1)
    if not (names := _tag_columns(start)):
        return table

    def joined(row: TableRow) -> TableRow:
        words, tags = (members(structure(row.cells.get(name))) for name in names)
        try:
            if len(words) != len(tags):
                raise CellError(f"has {len(tags)} tags for {len(words)} words; give each word one")
            text, spans = from_tags(zip(words, tags, strict=True))
        except CellError as error:
            raise origin.error(f"{names[1]} {error}", row.place) from None
        return TableRow(row.place, {"text": text, "spans": [*map(Span._asdict, spans)]})

    return Table(["text", "spans"], map(joined, table.records))


def find_marking(
    header: list[str], layout: ColumnRoles, rows: Sequence[TableRow], origin: Origin
) -> Marking | None:
    """None where nothing is marked."""
    chosen = [
        Marking(way, layout.columns[way]) for way in ("spans", "fields") if way in layout.named
    ]
    if len(chosen) > 1:
        raise origin.error("--column names both spans and fields; keep one")
    if chosen or not rows:
        return next(iter(chosen), None)
    texts = layout.columns["text"]
    lists = _span_columns(header, rows)
    if len(full := [name for name in lists if any(span_list(r.cells.get(name)) for r in rows)]) > 1:
        raise origin.error(
            f"{listed(full)} could each be the spans; choose with --column spans=NAME"
        )
    if full:
        return Marking("spans", full)
    if _marked_rows(texts, rows):
        return Marking("marks", texts)
    free = [name for name in header if name not in texts and plain_name(name) not in ROW_NUMBERS]
    if fields := [name for name in free if _holds_values(name, texts, rows)]:
        others = [name for name in free if name not in fields]
        origin.notice(
            "fields",
            f"the values to find are in {listed(fields)}"
            + (f", not {listed(others)}" if others else "")
            + "; --column fields=A,B changes that",
        )
        return Marking("fields", fields)
    return Marking("spans", lists[:1]) if lists else None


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
    place = f"row {number}"

    def tell(topic: str, message: str) -> None:
        origin.notice(topic, message, place)

    try:
        if marking.way == "marks":
            text, spans = from_marks(text, tell)
        elif marking.way == "fields":
            cells = {name: checked_cell(record, name, origin) for name in marking.columns}
            spans = from_values(text, cells, tell)
        else:
            given = [cell_at(record.cells, name) for name in marking.columns]
            if all(map(is_absent, given)):
                return text, [] if span_list(record.cells.get("spans")) == [] else None
            spans = [
                span
                for cell in given
                if not is_absent(cell)
                for span in from_offsets(text, cell, tell)
            ]
    except Absent:
        raise
    except CellError as error:
        cell = "the text" if marking.way == "marks" else f"the cell of {marking.way}"
        raise origin.error(f"{cell} {error}", place) from None
    words = words_of(text)
    for span in spans:
        if span.end <= len(text) and cuts_word(words, span.start, span.end):
            tell(f"cut {number}", f"the span {span.shown(text)} cuts a word; check its offsets")
    return text, [span._asdict() for span in spans]


def _span_columns(header: list[str], rows: Sequence[TableRow]) -> list[str]:
    """Tokens and sentences have offsets too, but no label. A model's suggestions do not count."""

    def lists_spans(name: str) -> bool:
        cells = (row.cells.get(name) for row in rows)
        if plain_name(name) in _SPAN_NAMES:
            return any(holds_spans(cell) or span_list(cell) == [] for cell in cells)
        is_other = re.match("tokens|sents|predict|suggest|draft", plain_name(name))
        return not is_other and any(map(holds_spans, cells))

    return list(filter(lists_spans, header))


def _tag_columns(rows: Sequence[TableRow]) -> list[str]:
    first = rows[0].cells if rows else {}
    lists = [
        next((name for name in names if isinstance(structure(first.get(name)), list)), None)
        for names in (_WORD_NAMES, _TAG_NAMES)
    ]
    found = [name for name in lists if name]
    sizes = {len(members(structure(first[name]))) for name in found}
    return found if len(found) == 2 and len(sizes) == 1 else []


def _marked_rows(texts: Sequence[str], rows: Sequence[TableRow]) -> int:
    return sum(any(MARK.search(str(cell_at(row.cells, name))) for name in texts) for row in rows)


def _holds_values(name: str, texts: Sequence[str], rows: Sequence[TableRow]) -> bool:
    """Whether half of its values are in their texts, and are not those texts."""
    found = []
    for row in rows[: 5 * HEADER_SEARCH_ROWS]:
        if (cell := row.cells.get(name)) not in (None, "", []):
            text = " ".join(str(cell_at(row.cells, one)) for one in texts)
            try:
                spans = from_values(text, {name: cell}, lambda *_: None)
            except CellError:
                spans = []
            found.append(any(end - start < len(text.strip()) for start, end, _ in spans))
    return 2 * sum(found) >= len(found) > 0
