"""Spans that are given by offsets, and how a file counts them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple

from ufo_jax.files.cells import CellError, as_offset, as_text
from ufo_jax.files.guards import guarded
from ufo_jax.files.names import plain_name
from ufo_jax.files.nested import members, select, structure
from ufo_jax.files.table import Origin, shown
from ufo_jax.tasks.spans import Span
from ufo_jax.text.words import cuts_word, words_of

# The names of a span's start, end, label, quoted words and length, without case or punctuation.
_KEYS = (
    "start startoffset startchar startpos startposition startindex startcharindex begin "
    "beginoffset offset",
    "end endoffset endchar endpos endposition endindex endcharindex",
    "label labels entitytype entitygroup entityname type category tag displayname entity",
    "text entityvalue entitytext body",
    "length",
)
_ROWS_WEIGHED = 300
_WIDTHS: dict[str, Callable[[str], int]] = {
    "characters": len,
    "UTF-16": lambda character: 1 + (character > "\uffff"),
    "characters, with CR LF as two": lambda character: 1 + (character == "\n"),
    "characters, with CR LF as one": lambda character: character != "\r",
    "UTF-16, with CR LF as two": lambda character: 1 + (character > "\uffff" or character == "\n"),
    "bytes of UTF-8": lambda character: len(character.encode()),
}


class Counting(NamedTuple):
    unit: str = "characters"  # one of _WIDTHS, or "tokens"
    inclusive: bool = False  # whether a span's end is its last unit, and not the one after


class Marked(NamedTuple):
    """A text, and its spans as the file gives them."""

    text: str
    spans: Sequence[object]
    tokens: Sequence[object] = ()


def span_list(cell: object) -> list[object] | None:
    """The members of a cell that lists spans, or of spaCy's {"entities": […]} or {"sc": […]}."""
    value = structure(cell)
    if isinstance(value, dict) and (len(value) == 1 or "entities" in value):
        value = value.get("entities", next(iter(value.values())))
    if isinstance(value, str) and as_text(value).lower() == "none":
        return []
    return value if isinstance(value, list) else None


def holds_spans(cell: object) -> bool:
    first = structure((span_list(cell) or [None])[0])
    return isinstance(first, list | tuple | dict) and span_parts(first)[0] is not None


def span_parts(member: object) -> list[object]:
    """One value, or None, for each of _KEYS."""
    if isinstance(member, list | tuple) and len(member) > 2:
        if isinstance(member[0], str) and not member[0].isdecimal():  # The label comes first.
            member = [*member[1:3], member[0]]
        if str(member[0]).isdecimal():
            return [*member[:3], None, None]
    parts = [member, *select(member, "points/0,textSegment")]
    named = {
        plain_name(str(key)): value
        for part in parts
        for key, value in (part.items() if isinstance(part, dict) else ())
    }
    named |= zip(("start", "end"), select(member, "location/0,location/1"), strict=False)
    return [next((named[key] for key in keys.split() if key in named), None) for keys in _KEYS]


def settle_counting(rows: Sequence[Marked], usual: Counting, origin: Origin) -> Counting:
    """That under which most spans are the words that they quote, or else whole words."""

    def fit(counting: Counting) -> tuple[int, float]:
        quoted = whole = 0
        for row, own_words in zip(rows, words, strict=True):
            with suppress(CellError):  # Such a row says nothing, and is named when it is read.
                for span, quote in _placed(row, counting):
                    if span and quote is not None:
                        quoted += _is_quoted(row.text[span.start : span.end], quote)
                    elif span and (own := row.text[span.start : span.end]) == own.strip():
                        whole += not cuts_word(own_words, span.start, span.end)
        return quoted, whole / (2 if counting.unit == "tokens" else 1)  # Tokens are always whole.

    # The texts with the highest characters are those on which the units differ most.
    rows = nlargest(_ROWS_WEIGHED, (r for r in rows if r.spans and r.text), lambda r: max(r.text))
    units = [*_WIDTHS] * (usual.unit != "tokens") + ["tokens"] * any(row.tokens for row in rows)
    ends = (usual.inclusive, not usual.inclusive)
    words = [words_of(row.text) for row in rows]
    fits = {c: fit(c) for c in (Counting(u, end) for end in ends for u in (usual.unit, *units))}
    best = max(fits, key=fits.__getitem__)
    inclusive = ", and a span's end is its last" * best.inclusive
    if best != usual:
        origin.notice("counting", f"the offsets fit best, and are read, as {best.unit}{inclusive}")
    elif best.unit == "characters" and fits[best] == fits[rival := best._replace(unit="UTF-16")]:
        with suppress(CellError):
            if any(_placed(row, best) != _placed(row, rival) for row in rows):
                doubt = "the offsets are read as characters, though after an emoji UTF-16 fits too"
                origin.notice("counting", f"{doubt}; give a span its words, as text, to settle it")
    return best


def from_offsets(row: Marked, counting: Counting) -> list[Span]:
    spans = []
    for span, quote in _placed(row, counting):
        if span is None:
            raise CellError(
                f"a span is not within the text, which has {len(row.text)} characters; count "
                f"{counting.unit} from 0, as the other rows do"
            )
        if quote is not None and not _is_quoted(row.text[span.start : span.end], quote):
            found = span.shown(row.text)
            raise CellError(f"a span says {shown(quote)}, but the text has {found}; mend it")
        spans.append(span)
    return spans


def _placed(row: Marked, counting: Counting) -> list[tuple[Span | None, str | None]]:
    """Each span in characters, or None if it is outside the text, with the words that it quotes."""
    starts, ends, done = {}, {}, 0
    if counting.unit == "tokens":
        for number, token in enumerate(map(str, row.tokens)):
            starts[number] = row.text.find(token, done)
            ends[number + 1] = done = starts[number] + len(token)
    else:
        theirs = accumulate(map(_WIDTHS[counting.unit], row.text), initial=0)
        starts = ends = {offset: ours for ours, offset in reversed(list(enumerate(theirs)))}
    placed: list[tuple[Span | None, str | None]] = []
    for member in row.spans:
        first, last, labels, quote, length = span_parts(member)
        start, end = as_offset(first), as_offset(length if last is None else last)
        names = [as_text(label) for label in members(labels)]
        if start is None or end is None or not names or not all(names):
            raise CellError(f"{shown(member)} is no span; give each a start, an end and a label")
        end = start + end if last is None else end + counting.inclusive
        quote = quote if isinstance(quote, str) else None
        # `predict` counts the apostrophe that guards a cell, which has been taken off since.
        bare = row.text[starts.get(start - 1, 0) : ends.get(end - 1, 0)]
        guard = bare == quote and guarded(row.text) != row.text
        start, end = starts.get(start - guard, -1), ends.get(end - guard, -1)
        placed += [(Span(start, end, name) if 0 <= start < end else None, quote) for name in names]
    return placed


def _is_quoted(words: str, quote: str) -> bool:
    """Label Studio spells a line break as \\n."""
    spellings = (quote, quote.replace("\\n", " "))
    return as_text(words).split() in (as_text(spelling).split() for spelling in spellings)
