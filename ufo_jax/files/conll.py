"""A word and its tag on each line, with a blank line after each text → `text` and `spans`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from ufo_jax.files.cells import CellError
from ufo_jax.files.lines import Line, Lines
from ufo_jax.files.table import Origin, Table, TableRow, shown
from ufo_jax.tasks.spans import Span
from ufo_jax.text.words import run_on

SUFFIXES = (".conll", ".iob", ".iob2", ".bio", ".bmes")
# IOB1 and IOB2, BIOES, BILOU and BMES
_TAG = re.compile(r"(?P<place>[BIESLUM])[-_](?P<label>.+)|(?P<plain>.+)-(?P<last>[BI])")
_REMARK = re.compile(r"-DOCSTART-.*|#\s*[\w. ]+ = .*|#\s*id[ \t].{8,}")
_SAMPLE_LINES = 2000


def looks_like_conll(lines: Lines) -> bool:
    """The first lines each have a tag, O among them, until one opens a span.

    The very first may be a header. A fault after those is then named by its line.
    """
    seen: set[str] = set()
    for place, line in enumerate(islice(filter(_is_word, lines.ahead()), _SAMPLE_LINES)):
        cells = _cells(line)
        tags = [*filter(_is_tag, cells)] if len(cells) > 1 and " " not in cells[0] else []
        if place and not tags:
            return False
        seen.update(tag[:2] for tag in tags)
        if place > 1 and "O" in seen and not seen.isdisjoint(("B-", "I-", "S-", "U-")):
            return True
    return False


def read_conll(lines: Lines, origin: Origin) -> Table:
    sample = list(islice(filter(_is_word, lines.ahead()), _SAMPLE_LINES))
    if not sample:
        raise origin.error("the file is empty; give one with at least one row")
    header = sample[0] if _has_header(sample) else None
    if header:
        origin.notice("header", "read as a header, not as a word", sample.pop(0).place)
    width = len(_cells(sample[0]))

    def cells_of(line: Line) -> list[str]:
        if len(cells := _cells(line)) != width or width < 2:
            raise origin.error(
                f"{shown(line.text)} has {len(cells)} column(s); give each line a word and its "
                "tag, in as many columns as the first line has",
                line.place,
            )
        return cells

    word, tag, prefixed = _columns(list(zip(*map(cells_of, sample), strict=True)), origin)

    def rows() -> Iterator[TableRow]:
        for is_text, group in groupby((one for one in lines if one != header), _is_word):
            if is_text and (block := list(group)):
                tagged = [(cells[word], cells[tag]) for cells in map(cells_of, block)]
                for line, (_, own) in zip(block, tagged, strict=True):
                    if prefixed and not _is_tag(own):
                        message = f"{shown(own)} is not a tag; write O, B-LABEL or I-LABEL"
                        raise origin.error(message, line.place)
                text, spans = from_tags(tagged)
                yield TableRow(block[0].place, {"text": text, "spans": [*map(Span._asdict, spans)]})

    return Table(["text", "spans"], rows())


def from_tags(tagged: Iterable[tuple[object, object]]) -> tuple[str, list[Span]]:
    """The words joined, and their spans. A tag without a prefix goes on with its like."""
    text, may_go_on = "", False
    spans: list[Span] = []
    for word, tag in tagged:
        if not isinstance(tag, str) or tag.isdecimal():
            raise CellError(f"has the tag {shown(tag)}; give tags by name, such as B-LOC")
        text += " " * bool(text and not run_on(text, str(word)))
        start, text = len(text), text + str(word)
        parts = _TAG.fullmatch(tag)
        place = (parts["place"] or parts["last"]) if parts else "I"
        label = (parts["label"] or parts["plain"]) if parts else tag
        if may_go_on and place in "IMEL" and spans[-1].label == label:
            spans[-1] = spans[-1]._replace(end=len(text))
        elif tag != "O":
            spans.append(Span(start, len(text), label))
        may_go_on = tag != "O" and place in "BIM"
    return text, spans


def _columns(columns: Sequence[Sequence[str]], origin: Origin) -> tuple[int, int, bool]:
    """Those of the word and of the tag, and whether the tags have prefixes."""
    tags = [n for n, cells in enumerate(columns) if 2 * sum(map(_is_tag, cells)) > len(cells)]
    # CoNLL-2003 has the tags of phrases before those of names.
    names = [n for n in tags if {"B-NP", "I-NP"}.isdisjoint(columns[n])] or tags
    tag = names[0] if names else len(columns) - 1
    if len(names) > 1:
        origin.notice("tags", f"several columns hold tags; only column {tag + 1} is read")
    if all(map(str.isdecimal, columns[tag])):
        raise origin.error("the tags are numbers; give them by name, such as B-LOC")
    others = [n for n in range(len(columns)) if n != tag]
    word = next((n for n in others if not all(map(str.isdecimal, columns[n]))), others[0])
    return word, tag, any(map(_TAG.fullmatch, columns[tag]))


def _has_header(sample: Sequence[Line]) -> bool:
    names = {cell.lower() for cell in _cells(sample[0])}
    return (
        len(sample) > 1
        and "o" not in names
        and bool(
            names & {"word", "words", "token", "tokens", "text"}
            and names & {"tag", "tags", "label", "labels", "ner"}
        )
    )


def _cells(line: Line) -> list[str]:
    return re.split(r" *\t[ \t]*" if "\t" in line.text.strip() else " +", line.text.strip(" \t"))


def _is_word(line: Line) -> bool:
    return bool(line.text.strip()) and not _REMARK.fullmatch(line.text)


def _is_tag(cell: str) -> bool:
    return cell == "O" or bool(_TAG.fullmatch(cell))
