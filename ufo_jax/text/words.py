"""A text → the words that a span is made of, with their places in the text as given."""

import bisect
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

_UNSPACED = r"[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Line_Break=SA}]"
_LETTER = rf"[\p{{L}}--{_UNSPACED}]"
# Letters, digits, or else one character as a reader sees it, so that no accent or emoji is cut.
_WORD = regex.compile(
    rf"(?V1){_LETTER}[{_LETTER}\p{{M}}\xad]*+|\p{{N}}[\p{{N}}\p{{M}}]*+|(?![\s\p{{Cc}}\p{{Cf}}])\X"
)
_RUN_ON = regex.compile(rf"(?V1)[{_UNSPACED}--\p{{Hangul}}]{{2}}")
_LINE_BREAK = regex.compile(r"\R")
_LONE_SURROGATE = regex.compile("[\ud800-\udfff]")


class Word(NamedTuple):
    start: int
    end: int
    form: str  # As a tokenizer should see it: accents composed
    spaced: bool  # Whether anything parts it from the word before
    starts_line: bool  # Whether a line break does


def words_of(text: str) -> list[Word]:
    words: list[Word] = []
    for found in _WORD.finditer(_LONE_SURROGATE.sub("\ufffd", text)):
        form = unicodedata.normalize("NFC", found[0].replace("\xad", ""))
        gap = text[words[-1].end : found.start()] if words else "\n"
        starts_line = bool(_LINE_BREAK.search(gap))
        words.append(Word(found.start(), found.end(), form, bool(gap), starts_line))
    return words


def joined(words: Sequence[Word]) -> str:
    return "".join(" " * word.spaced + word.form for word in words).lstrip()


def covering(words: Sequence[Word], start: int, end: int) -> tuple[int, int]:
    """The first and the stop of the words that have a character from `start` to `end`."""
    first = bisect.bisect_right(words, start, key=lambda word: word.end)
    return first, bisect.bisect_left(words, end, key=lambda word: word.start)


def cuts_word(words: Sequence[Word], start: int, end: int) -> bool:
    first, stop = covering(words, start, end)
    return first < stop and (words[first].start < start or end < words[stop - 1].end)


def run_on(before: str, after: str) -> bool:
    """Whether two words are of a script that puts no space between them."""
    return bool(_RUN_ON.fullmatch(before[-1:] + after[:1]))


def inside_number(words: Sequence[Word], edge: int) -> bool:
    """Whether the place before the word `edge` is within a number such as 12.5 or 2:30."""
    return any(
        0 < mark < len(words) - 1
        and words[mark].form in ".,:/-"
        and not (words[mark].spaced or words[mark + 1].spaced)
        and words[mark - 1].form.isdigit()
        and words[mark + 1].form.isdigit()
        for mark in (edge - 1, edge)
    )
