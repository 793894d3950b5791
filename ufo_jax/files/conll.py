"""A word and its tag on each line, with a blank line after each text → `text` and `spans`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from statistics import mode

from ufo_jax.files.lines import Line, Lines
from ufo_jax.files.table import Origin, Table, TableRow, shown
from ufo_jax.files.tags import TAG, is_tag, tagged_row

SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bmes")
_REMARK = re.compile(r"-DOCSTART-.*|#\s*[\w. ]+ = .*|#\s*id[ \t].{8,}")
_SAMPLE_LINES = 2000


def looks_like_conll(lines: Lines) -> bool:
    """The first lines each have a tag, O among them, until one opens a span.

    The very first may be a header. A fault after those is then named by its line.
    """
    seen: set[str] = set()
    for place, line in enumerate(islice(filter(_is_word, _by_word(lines.ahead())), _SAMPLE_LINES)):
        cells = _cells(line)
        tags = [*filter(is_tag, cells)] if len(cells) > 1 and " " not in cells[0] else []
        if place and not tags:
            return False
        seen.update(tag[:2] for tag in tags)
        if place > 1 and "O" in seen and not seen.isdisjoint(("B-", "I-", "S-", "U-")):
            return True
    return False


def read_conll(lines: Lines, origin: Origin) -> Table:
    sample = list(islice(filter(_is_word, _by_word(lines.ahead())), _SAMPLE_LINES))
    if not sample:
        raise origin.error("the file is empty; give one with at least one row")
    header = sample[0] if _has_header(sample) else None
    if header:
        origin.notice("header", "read as a header, not as a word", sample.pop(0).place)
    width = mode(len(_cells(line)) for line in sample)
    if width < 2:
        message = f"{shown(sample[0].text)} has no tag; give each line a word and its tag"
        raise origin.error(message, sample[0].place)
    even = (cells for cells in map(_cells, sample) if len(cells) == width)
    word, tag, prefixed = _columns(list(zip(*even, strict=True)), origin)

    def row(block: list[Line]) -> TableRow:
        rows = list(map(_cells, block))
        for line, cells in zip(block, rows, strict=True):
            if len(cells) != width:
                fault = f"{shown(line.text)} has {len(cells)} column(s); give it {width}"
                return TableRow(line.place, {}, fault)
            if prefixed and not is_tag(cells[tag]):
                fault = f"{shown(cells[tag])} is not a tag; write O, B-LABEL or I-LABEL"
                return TableRow(line.place, {}, fault)
        words, tags = ([cells[column] for cells in rows] for column in (word, tag))
        return tagged_row(block[0].place, words, tags)

    blocks = groupby((line for line in _by_word(lines) if line != header), _is_word)
    return Table(["text", "spans"], (row(list(block)) for is_text, block in blocks if is_text))


def _columns(columns: Sequence[Sequence[str]], origin: Origin) -> tuple[int, int, bool]:
    """Those of the word and of the tag, and whether the tags have prefixes."""
    tags = [n for n, cells in enumerate(columns) if 2 * sum(map(is_tag, cells)) > len(cells)]
    # CoNLL-2003 has the tags of phrases before those of names.
    names = [n for n in tags if {"B-NP", "I-NP"}.isdisjoint(columns[n])] or tags
    tag = names[0] if names else len(columns) - 1
    if len(names) > 1:
        origin.notice("tags", f"several columns hold tags; only column {tag + 1} is read")
    if not names and not ("O" in columns[tag] or all(map(str.isalpha, columns[tag]))):
        raise origin.error("no column holds tags by name; give one of O, B-LABEL and I-LABEL")
    others = [n for n in range(len(columns)) if n != tag]
    word = next((n for n in others if not all(map(str.isdecimal, columns[n]))), others[0])
    return word, tag, any(map(TAG.fullmatch, columns[tag]))


def _has_header(sample: Sequence[Line]) -> bool:
    names = {cell.lower() for cell in _cells(sample[0])}
    words = names & {"word", "words", "token", "tokens", "text"}
    tags = names & {"tag", "tags", "label", "labels", "ner"}
    return len(sample) > 1 and "o" not in names and bool(words and tags)


def _cells(line: Line) -> list[str]:
    return re.split(r" *\t[ \t]*" if "\t" in line.text.strip() else " +", line.text.strip(" \t"))


def _is_word(line: Line) -> bool:
    first, *others = _cells(line)
    is_comment = first == "#" and not any(map(is_tag, others))
    return bool(line.text.strip()) and not (is_comment or _REMARK.fullmatch(line.text))


def _by_word(lines: Iterable[Line]) -> Iterator[Line]:
    """spaCy's IOB has a whole text on a line, as in "Leeds|NNP|B-LOC is|VBZ|O"."""
    for line in lines:
        words = line.text.split()
        mark = "|" if "|" in line.text else "/"
        if words and all(mark in word[1:] and is_tag(word.rpartition(mark)[2]) for word in words):
            parts = min(word.count(mark) for word in words)
            yield from (line._replace(text="\t".join(word.rsplit(mark, parts))) for word in words)
            line = line._replace(text="")
        yield line
