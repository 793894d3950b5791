"""Spans that are marked in a text, as in [Leeds](city), or given by their values."""

import re
import unicodedata
from collections.abc import Callable, Mapping

from ufo_jax.files.cells import CellError, as_list, as_text
from ufo_jax.files.nested import select
from ufo_jax.files.table import shown
from ufo_jax.tasks.spans import Span
from ufo_jax.text.words import words_of

Tell = Callable[[str, str], None]  # Gives a notice about the row: its topic, and its words.
# A label is a few words, which a Markdown link's address is not.
MARK = re.compile(
    r"\[(?P<words>[^\[\]]+)\](?:\((?P<label>\w[\w -]*)(?::[^()/]+)?\)"
    r"|(?P<json>\{[^{}]*\"entity\"[^{}]*\}|\[\s*\{[^\[\]]*\"entity\"[^\[\]]*\}\s*\]))"
)
_LIKE_A_MARK = re.compile(r"\] ?\((?!\w+://)[^()]*\)|\]\(\w+(?![\w:])")
# The 5 of 12.5 and the 2 of 2:30 are no numbers of their own.
_INSIDE_A_NUMBER = re.compile(r"(?<=\d)(?=[.,:/-]\d)|(?<=\d[.,:/-])(?=\d)")


def from_marks(marked: str, tell: Tell) -> tuple[str, list[Span]]:
    """The text without its marks, and their spans."""
    text, done, spans = "", 0, []
    for mark in MARK.finditer(marked):
        text += marked[done : mark.start()] + mark["words"]
        labels = [mark["label"]] if mark["label"] else select(mark["json"], "entity")
        if not labels or not all(map(as_text, labels)):
            raise CellError(f"the text has the mark {shown(mark[0])}; write it as [Leeds](city)")
        if select(mark["json"], "role|group"):
            tell("role", f"roles and groups are dropped, so {shown(mark[0])} is a {labels[0]!r}")
        spans += [Span(len(text) - len(mark["words"]), len(text), as_text(name)) for name in labels]
        done = mark.end()
    text += marked[done:]
    if odd := _LIKE_A_MARK.search(text):
        near = shown(text[max(0, odd.start() - 20) : odd.end()])
        tell(f"mark {near}", f"{near} is read as text; a mark is written [Leeds](city)")
    return text, spans


def from_values(text: str, cells: Mapping[str, object], tell: Tell) -> list[Span]:
    """Each value wherever it stands as whole words: in its own case or, failing that, in any."""
    words = words_of(text)
    forms = [unicodedata.normalize("NFKC", word.form) for word in words]
    folded = [form.casefold() for form in forms]

    def places(value: object) -> list[range]:
        written = as_text(value)
        if written not in text:  # pandas writes 12.0 for 12 in a column that has gaps.
            written = re.sub(r"\A([0-9]+)\.0+\Z", r"\1", written)
        own = [unicodedata.normalize("NFKC", word.form) for word in words_of(written)]
        sought, size = [form.casefold() for form in own], len(own)
        found = [
            range(n, n + size)
            for n, form in enumerate(folded)
            if own and form == sought[0] and folded[n : n + size] == sought
            if not _INSIDE_A_NUMBER.match(text, words[n].start)
            if not _INSIDE_A_NUMBER.match(text, words[n + size - 1].end)
        ]
        exact = [place for place in found if forms[place.start : place.stop] == own]
        return exact if exact or (written.isupper() and len(written) < 3) else found  # IN is not in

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
    for value, label in sorted(dict.fromkeys(wanted), key=lambda pair: -len(pair[0])):
        count = 0
        for place in places(value):
            if taken.isdisjoint(place):
                taken.update(place)
                spans.append(Span(words[place[0]].start, words[place[-1]].end, label))
                count += 1
        if not count:
            where = "overlaps another value" if places(value) else "is not in the text"
            raise CellError(
                f"the {label} {shown(value)} {where}; write it as the text does, or mark it there"
            )
        if count > 1:
            message = f"{shown(value)} stands {count} times; each is read as the {label}"
            tell(f"twice {value}", message)
    return spans
