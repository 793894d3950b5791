"""The shapes in which people write a few examples by hand → a table of `text` and `label`."""

import re
from collections.abc import Iterable, Iterator
from statistics import median

from ufo_jax.files.cells import as_text
from ufo_jax.files.grid import IsColumnName
from ufo_jax.files.limits import SAMPLE_ROWS
from ufo_jax.files.names import USUAL_NAMES, plain_name
from ufo_jax.files.nested import field, members
from ufo_jax.files.sections import RASA_SECTIONS, holds_examples
from ufo_jax.files.table import Origin, Table, TableRow, listed, peeked, shown

_HEADING = re.compile(r"#+\s+(.+?):?|([^\s*•-].*):")
_BULLET = re.compile(r"\s*(?:[-*+•]|[0-9]+[.)])\s+")
_REMARK = re.compile(r"<!--[^<>]*-->")
_FASTTEXT_LABEL = re.compile(r"__label__(\S+)\s*")
_EXAMPLE_LISTS = ("examples", "texts", "patterns", "utterances", "samples", "phrases")
_TEXT_NAMES = {"text", *USUAL_NAMES["text"]} - {"texts", "description"}
_SENTENCE_WORDS = 3  # A label is seldom this long, and a text seldom shorter.

_Examples = Iterable[tuple[str, object, object]]  # place, text, label


def regroup(table: Table, origin: Origin, is_name: IsColumnName, *, labelled: bool) -> Table:
    """`table` as it is, unless its texts are grouped by label, or are the keys of their labels."""
    first = table.first or {}
    if table.plain_text:
        return _marked_lines(table, origin, labelled)
    for name in table.header:
        if plain_name(name) in _EXAMPLE_LISTS and _is_text_list(first.get(name)):
            return _one_row_each(table, name, origin)
    if any(map(is_name, table.header)) or len(table.header) < 2:
        return table
    start, table = peeked(table, SAMPLE_ROWS)
    if table.keyed and len(start) == 1 and first and _are_sentences(table.header):
        origin.notice("shape", "each key is read as a text, and its value as the label")
        return _table((f"row {n}", text, first[text]) for n, text in enumerate(first, 1))
    columns = ([row.cells.get(name) for row in start] for name in table.header)
    if all(map(_are_sentences, columns)) and not _are_sentences(table.header):
        origin.notice("shape", f"{listed(table.header)} are read as labels, each over its texts")
        cells = ((row.place, *cell) for row in table.records for cell in row.cells.items())
        return _table((place, text, label) for place, label, text in cells if text)
    return table


def _table(examples: _Examples) -> Table:
    rows = (TableRow(place, {"text": text, "label": label}) for place, text, label in examples)
    return Table(["text", "label"], rows)


def _are_sentences(cells: Iterable[object]) -> bool:
    lengths = [len(cell.split()) for cell in cells if isinstance(cell, str) and cell.strip()]
    return bool(lengths) and median(lengths) >= _SENTENCE_WORDS


def _is_text_list(cell: object) -> bool:
    return isinstance(cell, list) or (isinstance(cell, str) and cell.startswith("- "))


def _one_row_each(table: Table, column: str, origin: Origin) -> Table:
    """{"intent": "billing", "examples": [...]}. Rasa writes the list as lines of one text."""
    if any(plain_name(name) in _TEXT_NAMES for name in table.header):
        return table

    def rows() -> Iterator[TableRow]:
        for place, cells, problem in table.records:
            if problem:
                yield TableRow(place, cells, problem)
            texts = cells.pop(column, None)
            section = next((name for name in RASA_SECTIONS if cells.get(name)), None)
            if section and not cells.get("intent") and not holds_examples(section, (), origin):
                continue
            if isinstance(texts, str):
                texts = [_unbulleted(line) for line in texts.splitlines() if line.strip()]
            for text in members(texts):  # An example with metadata is an object.
                yield TableRow(place, {"text": field(text, "text") or text, **cells})

    others = [name for name in table.header if name != column]  # They describe the label.
    return Table(["text", *others], rows(), keyed=True, aside=others)


def _marked_lines(table: Table, origin: Origin, labelled: bool) -> Table:
    """Plain text whose lines start with fastText's labels, or stand under headings.

    Where no labels are wanted, a heading is a line like any other.
    """
    start, table = peeked(table, SAMPLE_ROWS if labelled else 1)
    sample = [text for row in start if (text := as_text(row.cells.get("text")).strip())]
    written = ((row.place, as_text(row.cells.get("text")).strip()) for row in table.records)
    lines = ((place, text) for place, text in written if text)
    if sample and _FASTTEXT_LABEL.match(sample[0]):
        return _table(
            (place, _FASTTEXT_LABEL.sub("", text), _FASTTEXT_LABEL.findall(text) or None)
            for place, text in lines
        )
    if sample and _heading(sample[0]) and sum(map(bool, map(_heading, sample))) > 1:
        origin.notice("shape", "each heading is read as the label of the lines under it")
        return _table(_under_headings(lines, origin))
    return table


def _heading(line: str) -> str | None:
    found = _HEADING.fullmatch(line)
    # "The error says:" is a text, whereas a Markdown heading may be as long as it likes.
    return (found[1] or (None if _are_sentences([line]) else found[2])) if found else None


def _under_headings(lines: Iterable[tuple[str, str]], origin: Origin) -> _Examples:
    sections: list[tuple[str, list[tuple[str, str]]]] = []
    for place, written in lines:
        if _heading(text := _REMARK.sub("", written).strip()) or not sections:
            sections.append((text, []))
        elif text:
            sections[-1][1].append((place, _unbulleted(text)))
    levels = [len(heading) - len(heading.lstrip("#")) for heading, _ in sections]
    if len(levels) > 2 and 0 < levels[0] < min(levels[1:]):
        title, _ = sections.pop(0)
        origin.notice("title", f"left out the title {shown(title)}, and any lines under it")
    for heading, texts in sections:
        label = (_heading(heading) or heading).removeprefix("intent:")
        if holds_examples(label, (text for _, text in texts), origin):
            yield from ((place, text, label) for place, text in texts)


def _unbulleted(line: str) -> str:
    return line[bullet.end() :] if (bullet := _BULLET.match(line)) else line
