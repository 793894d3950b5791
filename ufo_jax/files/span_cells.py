"""The ways in which one row marks its spans: by offsets, in its text, or by their values."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

from ufo_jax.files.cells import CellError, as_list, as_offset, as_text
from ufo_jax.files.nested import field, members, structure
from ufo_jax.files.table import shown
from ufo_jax.tasks.spans import Span
from ufo_jax.text.words import Word, cuts_word, words_of

Tell = Callable[[str, str], None]  # Gives a notice about the row: its topic, and its words.
_STARTS, _ENDS = ("start", "start_offset", "start_char"), ("end", "end_offset", "end_char")
_LABELS = ("label", "labels", "entity", "entity_group", "type")
# A label is a few words, which a Markdown link's address is not.
MARK = re.compile(
    r"\[(?P<words>[^\[\]]+)\]"
    r"(?:\((?P<label>\w[\w -]*)(?P<synonym>:[^()/]+)?\)|(?P<json>\{[^{}]*\"entity\"[^{}]*\}))"
)
_LIKE_A_MARK = re.compile(r"\] ?\((?!\w+://)[^()]*\)|\]\(\w+(?![\w:])")
# How other programs count a character: JavaScript in UTF-16, and Windows with CR LF.
_COUNTINGS: dict[str, Callable[[str, int], int]] = {
    "an emoji as two characters": lambda text, n: 1 + (text[n] > "\uffff"),
    "a line break as two characters": lambda text, n: 1 + (text[n] == "\n"),
    "CR LF as one character": lambda text, n: int(text[n : n + 2] != "\r\n"),
}


def span_list(cell: object) -> list[object] | None:
    """The members of a cell that lists spans, or of spaCy's {"entities": […]} or {"sc": […]}."""
    value = structure(cell)
    if isinstance(value, dict) and (len(value) == 1 or "entities" in value):
        value = value.get("entities", next(iter(value.values())))
    return value if isinstance(value, list) else None


def holds_spans(cell: object) -> bool:
    first = next(iter(span_list(cell) or ()), None)
    if isinstance(first, dict):
        return not first.keys().isdisjoint(_STARTS)
    return isinstance(first, list | tuple) and len(first) > 2 and isinstance(first[0], int)


def from_offsets(text: str, cell: object, tell: Tell) -> list[Span]:
    if (given := span_list(cell)) is None:
        raise CellError(f'is {shown(cell)}; give a list such as [[8, 12, "number"]]')
    quoted = [one for member in given for one in _read_member(member)]
    if not quoted or _fit(text, quoted):
        return [span for span, _ in quoted]
    for counting, width in _COUNTINGS.items():
        ends = accumulate((width(text, n) for n in range(len(text))), initial=0)
        places = {theirs: ours for ours, theirs in reversed(list(enumerate(ends)))}
        moved = [
            (Span(places.get(start, -1), places.get(end, -1), label), words)
            for (start, end, label), words in quoted
        ]
        if _fit(text, moved):
            tell(counting, f"the offsets count {counting}, and are read so wherever only that fits")
            return [span for span, _ in moved]
    for span, words in quoted:
        if words is not None and not _is_quoted(text[span.start : span.end], words):
            raise CellError(
                f"says {shown(words)}, but the text has {span.shown(text)}; mend the offsets, "
                "which count characters from 0"
            )
    return [span for span, _ in quoted]


def _read_member(member: object) -> list[tuple[Span, str | None]]:
    """With the words that it quotes, if any. It may have several labels."""
    parts = [*member[:3], None] if isinstance(member, list | tuple) else []
    if isinstance(member, dict):
        keys = _STARTS, _ENDS, _LABELS, ("text",)
        parts = [next((member[key] for key in names if key in member), None) for names in keys]
    if len(parts) == 4:
        start, end, labels = as_offset(parts[0]), as_offset(parts[1]), members(parts[2])
        if start is not None and end is not None and labels and all(map(as_text, labels)):
            words = parts[3] if isinstance(parts[3], str) else None
            return [(Span(start, end, as_text(label)), words) for label in labels]
    raise CellError(f"has {shown(member)}; give each span a start, an end and a label")


def _fit(text: str, quoted: Sequence[tuple[Span, str | None]]) -> bool:
    """Whether each span is what it quotes or, without a quote, whole words."""
    words = words_of(text)

    def fits(start: int, end: int, quote: str | None) -> bool:
        if quote is not None:
            return _is_quoted(text[start:end], quote)
        return text[start:end] == text[start:end].strip() and not cuts_word(words, start, end)

    return all(0 <= a < b <= len(text) and fits(a, b, quote) for (a, b, _), quote in quoted)


def _is_quoted(words: str, quote: str) -> bool:
    """Label Studio spells a line break as \\n."""
    return as_text(words).split() in (
        as_text(one).split() for one in (quote, quote.replace("\\n", " "))
    )


def from_marks(marked: str, tell: Tell) -> tuple[str, list[Span]]:
    """The text without its marks, and their spans."""
    text, done, spans = "", 0, []
    for mark in MARK.finditer(marked):
        text += marked[done : mark.start()] + mark["words"]
        label = as_text(mark["label"] or field(structure(mark["json"]), "entity"))
        if not label:
            raise CellError(f"has the mark {shown(mark[0])}; write it as [Leeds](city)")
        if mark["synonym"] or field(structure(mark["json"]), "role"):
            tell("synonym", f"{shown(mark[0])} is read as {label!r}, without its synonym or role")
        spans.append(Span(len(text) - len(mark["words"]), len(text), label))
        done = mark.end()
    text += marked[done:]
    if odd := _LIKE_A_MARK.search(text):
        near = shown(text[max(0, odd.start() - 20) : odd.end()])
        tell(f"mark {near}", f"{near} is read as text; a mark is written [Leeds](city)")
    return text, spans


def _form(word: Word) -> str:
    return unicodedata.normalize("NFKC", word.form).casefold()


class Absent(CellError):
    """A value is not in its text. To learn from the row would teach that it is nothing."""


def from_values(text: str, cells: Mapping[str, object], tell: Tell) -> list[Span]:
    """Each value wherever it stands as whole words, whatever its case and spacing."""
    words = words_of(text)
    forms = list(map(_form, words))

    def places(value: object) -> list[range]:
        written = as_text(value)
        if written not in text:  # pandas writes 12.0 for 12 in a column that has gaps.
            written = re.sub(r"\A([0-9]+)\.0+\Z", r"\1", written)
        own = list(map(_form, words_of(written)))
        starts = (n for n, form in enumerate(forms) if own and form == own[0])
        return [range(n, n + len(own)) for n in starts if forms[n : n + len(own)] == own]

    wanted = [
        (as_text(value), label)
        for label, cell in cells.items()
        for value in (
            [cell] if not isinstance(cell, list) and places(cell) else as_list(cell, "|;\n")
        )
        if as_text(value)
    ]
    spans, taken = [], set[int]()
    # The longest first, so that "Leeds" is not sought within "Leeds Paper".
    for value, label in sorted(dict.fromkeys(wanted), key=lambda one: -len(one[0])):
        count = 0
        for place in places(value):
            if taken.isdisjoint(place):
                taken.update(place)
                spans.append(Span(words[place[0]].start, words[place[-1]].end, label))
                count += 1
        if not count:
            where = "overlaps another value" if places(value) else "is not in the text"
            raise Absent(
                f"the {label} {shown(value)} {where}; write it as the text does, or mark it there"
            )
        if count > 1:
            tell(
                f"twice {value}",
                f"{shown(value)} stands {count} times; each is read as the {label}",
            )
    return spans
