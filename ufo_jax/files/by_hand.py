"""The shapes in which people write a few examples by hand → a table of `text` and `label`."""

import re
from collections.abc import Iterable, Iterator
from statistics import median

from ufo_jax.files.grid import IsColumnName
from ufo_jax.files.limits import HEADER_SEARCH_ROWS, SAMPLE_ROWS
from ufo_jax.files.names import TEXT_NAMES, USUAL_NAMES, plain_name
from ufo_jax.files.nested import members
from ufo_jax.files.sections import RASA_SECTIONS, holds_examples
from ufo_jax.files.span_cells import MARK
from ufo_jax.files.table import Origin, Table, TableRow, listed, peeked, shown

_HEADING = re.compile(r"#+\s+(.+?):?|([^\s*•-].*):")
_BULLET = re.compile(r"^\s*(?:[-*+•]|[0-9]+[.)])\s+")
_REMARK = re.compile(r"<!--[^<>]*-->")
_FASTTEXT_LABEL = re.compile(r"__label__(\S+)\s*")
_EXAMPLE_LISTS = {"examples", "texts", "patterns", "utterances", "samples", "phrases"}
_EXAMPLE_LISTS |= {"trainingphrases", "usersays"}
_SNIPS_MARK = re.compile(r"\[(\w+)(?::[^\]]*)?\]\(([^()]+)\)")  # The label comes first.
_EMPTY_SLOT = re.compile(r"\[(\w+)(?::[^\]]*)?\](?![(\[{])|\{(\w+)\}")  # of Snips and Alexa
_EXAMPLE_KEYS = {"text", "data", "parts"}
_TEXT_NAMES = TEXT_NAMES - {"texts", "description"}
_SENTENCE_WORDS = 3  # A label is seldom this long, and a text seldom shorter.

_Examples = Iterable[tuple[str, object, object]]  # place, text, label


def regroup(
    table: Table, origin: Origin, is_name: IsColumnName, *, labelled: bool, marks: bool
) -> Table:
    """`table` as it is, unless its texts are grouped by label, or are the keys of their labels.

    `marks` says whether a chatbot's entity marks are wanted in the texts.
    """
    if table.plain_text:
        return _marked_lines(table, origin, labelled, marks)
    start, table = peeked(table, HEADER_SEARCH_ROWS if table.keyed else 0)
    first = start[0].cells if start else {}
    for name in table.header:
        given = (row.cells.get(name) for row in start)
        lists = (isinstance(cell, list) or str(cell).startswith("- ") for cell in given)
        if plain_name(name) in _EXAMPLE_LISTS and any(lists):
            return _one_row_each(table, name, origin, marks)
    if any(map(is_name, table.header)) or len(table.header) < 2:
        return table
    start, table = peeked(table, SAMPLE_ROWS)
    if table.keyed and len(start) == 1 and first and _are_sentences(table.header):
        origin.notice("shape", "each key is read as a text, and its value as the label")
        return _table((f"row {n}", text, first[text]) for n, text in enumerate(first, 1))
    columns = ([row.cells.get(name) for row in start] for name in table.header)
    if all(map(_are_sentences, columns)) and not _are_sentences(table.header):
        origin.notice("shape", f"{listed(table.header)} are read as labels, each over its texts")
        cells = ((row.place, *cell) for row in _sound(table, origin) for cell in row.cells.items())
        return _table((place, text, label) for place, label, text in cells if text)
    return table


def _table(examples: _Examples) -> Table:
    rows = (TableRow(place, {"text": text, "label": label}) for place, text, label in examples)
    return Table(["text", "label"], rows)


def _sound(table: Table, origin: Origin) -> Iterator[TableRow]:
    for row in table.records:
        if row.problem:
            origin.notice(row.place, f"skipped: {row.problem}", row.place)
        yield row


def _are_sentences(cells: Iterable[object]) -> bool:
    lengths = [len(cell.split()) for cell in cells if isinstance(cell, str) and cell.strip()]
    return bool(lengths) and median(lengths) >= _SENTENCE_WORDS


def _one_row_each(table: Table, column: str, origin: Origin, marks: bool) -> Table:
    """{"intent": "billing", "examples": [...]}. Rasa writes the list as lines of one text."""
    if any(plain_name(name) in _TEXT_NAMES for name in table.header):
        return table
    others = [name for name in table.header if name != column]  # They describe the label.
    names = [name for name in ("displayName", "intentName", "name") if name in others]
    is_named = {"label", *USUAL_NAMES["label"]}.isdisjoint(map(plain_name, others)) and names
    rows = []
    for row in _sound(table, origin):
        texts, cells = row.cells.pop(column, None), row.cells
        section = next((name for name in RASA_SECTIONS if cells.get(name)), None)
        if section and not cells.get("intent") and not holds_examples(section, (), origin):
            continue
        if isinstance(texts, str):
            texts = [_BULLET.sub("", line) for line in texts.splitlines() if line.strip()]
        cells |= {"intent": cells.get(names[0])} if is_named else {}
        for example in members(texts):  # One with entities or metadata is an object.
            own = example if isinstance(example, dict) and _EXAMPLE_KEYS & {*example} else {}
            own = own or {"text": example}
            if "intent" in cells and isinstance(text := own.get("text"), str):
                text = _SNIPS_MARK.sub(r"[\2](\1)", text) if cells.get("type") == "intent" else text
                if (cells.get("type") == "intent" or "slots" in cells) and _EMPTY_SLOT.search(text):
                    if marks:
                        rows.append(TableRow(row.place, {}, f"{shown(text)} has a slot; fill it"))
                        continue
                    text = _EMPTY_SLOT.sub(r"\1\2", text)  # Its name stands in for a value.
                own = own | {"text": text if marks else MARK.sub(r"\g<words>", text)}
            rows.append(TableRow(row.place, cells | own))
    header = list({name: None for row in rows for name in row.cells}) or ["text"]
    return Table(header, iter(rows), keyed=True, aside=[*others, "intent"])


def _marked_lines(table: Table, origin: Origin, labelled: bool, marks: bool) -> Table:
    """Plain text whose lines start with fastText's labels, or stand under headings.

    Where no labels are wanted, a heading is a line like any other.
    """
    start, table = peeked(table, SAMPLE_ROWS if labelled else 1)
    sample = [text for row in start if (text := str(row.cells.get("text", "")).strip())]
    written = ((row.place, str(row.cells.get("text", "")).strip()) for row in _sound(table, origin))
    lines = ((place, text) for place, text in written if text)
    if sample and _FASTTEXT_LABEL.match(sample[0]):
        return _table(
            (place, _FASTTEXT_LABEL.sub("", text), _FASTTEXT_LABEL.findall(text) or None)
            for place, text in lines
        )
    if sample and _heading(sample[0]) and sum(map(bool, map(_heading, sample))) > 1:
        origin.notice("shape", "each heading is read as the label of the lines under it")
        return _table(_under_headings(lines, origin, marks))
    return table


def _heading(line: str) -> str | None:
    found = _HEADING.fullmatch(line)
    # "The error says:" is a text, whereas a Markdown heading may be as long as it likes.
    return (found[1] or (None if _are_sentences([line]) else found[2])) if found else None


def _under_headings(lines: Iterable[tuple[str, str]], origin: Origin, marks: bool) -> _Examples:
    sections: list[tuple[str, list[tuple[str, str]]]] = []
    for place, written in lines:
        if _heading(text := _REMARK.sub("", written).strip()) or not sections:
            sections.append((text, []))
        elif text:
            sections[-1][1].append((place, _BULLET.sub("", text)))
    levels = [len(heading) - len(heading.lstrip("#")) for heading, _ in sections]
    if len(levels) > 2 and 0 < levels[0] < min(levels[1:]):
        title, _ = sections.pop(0)
        origin.notice("title", f"left out the title {shown(title)}, and any lines under it")
    for heading, texts in sections:
        label = (_heading(heading) or heading).removeprefix("intent:")
        if holds_examples(label, (text for _, text in texts), origin):
            bare = r"\g<words>" if "intent:" in heading and not marks else r"\g<0>"
            yield from ((place, MARK.sub(bare, text), label) for place, text in texts)
