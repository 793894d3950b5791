"""Words with a tag each, or with spans that count words → a text and its spans."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from ufo_jax.files.limits import HEADER_SEARCH_ROWS
from ufo_jax.files.names import SPAN_NAMES, TEXT_NAMES, plain_name
from ufo_jax.files.nested import structure
from ufo_jax.files.table import Table, TableRow, peeked, shown
from ufo_jax.tasks.spans import Span
from ufo_jax.text.words import run_on

# IOB1 and IOB2, BIOES, BILOU and BMES
TAG = re.compile(r"(?P<place>[BIESLUM])[-_](?P<label>.+)|(?P<plain>.+)-(?P<last>[BI])")
_TOKEN_NAMES = ("tokens", "words", "tokenized_text")
_TAG_NAMES = ("nertags", "ner", "tags", "tag", "labels", "label", "slots", "bio", "iob")


def is_tag(cell: object) -> bool:
    return cell == "O" or (isinstance(cell, str) and bool(TAG.fullmatch(cell)))


def tokens_of(cells: Mapping[str, object]) -> list[object]:
    lists = (structure(cells.get(name)) for name in _TOKEN_NAMES)
    return next((found for found in lists if isinstance(found, list)), [])


def tagged_row(place: str, words: Sequence[object], tags: Sequence[object]) -> TableRow:
    """The words joined, and their spans. A tag without a prefix goes on with its like."""
    if len(words) != len(tags):
        return TableRow(place, {}, f"{len(words)} words have {len(tags)} tags; give each word one")
    text, may_go_on = "", False
    spans: list[Span] = []
    for word, tag in zip(map(str, words), tags, strict=True):
        if not isinstance(tag, str) or tag.isdecimal():
            return TableRow(place, {}, f"a tag is {shown(tag)}; give tags by name, such as B-LOC")
        text += " " * bool(text and not run_on(text, word))
        start, text = len(text), text + word
        parts = TAG.fullmatch(tag)
        position = (parts["place"] or parts["last"]) if parts else "I"
        label = (parts["label"] or parts["plain"]) if parts else tag
        if may_go_on and position in "IMEL" and spans[-1].label == label:
            spans[-1] = spans[-1]._replace(end=len(text))
        elif tag != "O":
            spans.append(Span(start, len(text), label))
        may_go_on = tag != "O" and position in "BIM"
    return TableRow(place, {"text": text, "spans": [*map(Span._asdict, spans)]})


def tag_columns(rows: Sequence[TableRow]) -> list[str]:
    """Those of the words and of their tags, which may be lists or have spaces between them."""
    names = {plain_name(name): name for row in rows for name in row.cells}
    sources = [names[name] for name in ("tokens", "words", "word", "token") if name in names]
    sources += [name for plain, name in names.items() if plain in TEXT_NAMES]
    for tags in (names[name] for name in _TAG_NAMES if name in names and sources):
        pairs = ([_parts(row.cells.get(name)) for name in (sources[0], tags)] for row in rows)
        even = [own for words, own in pairs if own and len(words) == len(own)]
        seen = [tag for own in even for tag in own]
        named = "O" in seen and all(map(is_tag, seen)) and any(tag != "O" for tag in seen)
        listed = tokens_of(rows[0].cells) and not any(isinstance(tag, list) for tag in seen)
        if 2 * len(even) >= len(rows) and (named or listed):
            return [sources[0], tags]
    return []


def joined_tokens(table: Table) -> Table:
    """`table` as it is, unless it gives its texts as words."""
    start, table = peeked(table, HEADER_SEARCH_ROWS if len(table.header) > 1 else 0)
    has_text = not TEXT_NAMES.isdisjoint(map(plain_name, table.header))
    if (names := tag_columns(start)) and not (has_text and {*SPAN_NAMES} & {*table.header}):
        return Table(["text", "spans"], _tagged_rows(table, start, *names))
    if has_text or not any(tokens_of(row.cells) for row in start):
        return table

    def joined(row: TableRow) -> TableRow:
        words = tokens_of(row.cells)
        text = tagged_row("", words, ["O"] * len(words)).cells["text"]
        return row._replace(cells=row.cells | {"text": text})

    layout, records = table.layout._replace(unit="tokens"), map(joined, table.records)
    return table._replace(header=[*table.header, "text"], records=records, layout=layout)


def _tagged_rows(table: Table, start: list[TableRow], words: str, tags: str) -> Iterator[TableRow]:
    """A sheet may have a row for each word, and a column that numbers their sentences."""
    by_word = all(len(_parts(row.cells.get(tags))) < 2 for row in start)
    counters = [name for name in table.header if re.match("sent|id$", plain_name(name))]
    counter, current = next((name for name in counters if name != words), ""), None
    ids = [row.cells.get(counter) for row in start]
    if by_word and len(start) > 1 and (not counter or len({*map(str, ids)}) == len(ids)):
        yield TableRow(start[0].place, {}, "each row is one word; add a column sentence_id")
        return

    def sentence(row: TableRow) -> object:
        nonlocal current
        current = (row.cells.get(counter) or current) if by_word and counter else object()
        return current

    for _, group in groupby(table.records, sentence):
        rows = list(group)
        parts = ([p for row in rows for p in _parts(row.cells.get(n))] for n in (words, tags))
        yield next((row for row in rows if row.problem), tagged_row(rows[0].place, *parts))


def _parts(cell: object) -> list[object]:
    found = structure(cell)
    return found if isinstance(found, list) else [*str(cell or "").split()]
