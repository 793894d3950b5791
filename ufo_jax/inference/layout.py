"""What a document's layout says of each word: its line, its place, and the words that announce it.

The encoder is given no line breaks, and sees a hundred tokens at a time, so it knows none of this.
"""

import bisect
import itertools
import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ufo_jax.text.amounts import NUMBER, amount, decimal_mark_of, is_money
from ufo_jax.text.patterns import matches, respelt
from ufo_jax.text.values import Place, folded
from ufo_jax.text.words import Word, covering, run_on

WIDTH = 2048  # Features are hashed, so that a saved model holds no word.
# Beside a word's states, which have length 1. Particular words are the likeliest to mislead.
_STRUCTURE, _PLACE, _CUE, _WORDS = 0.5, 0.25, 0.25, 0.14
_CUE_WORDS = 6
_CAPTION_LETTERS = 3  # Fewer may be a currency or a unit.
_Features = Iterator[tuple[str, float]]


class Layout:
    def __init__(self, words: Sequence[Word]) -> None:
        self.words, self._forms = words, [folded(word.form) for word in words]
        firsts = [n for n, word in enumerate(words) if word.starts_line]
        self._lines = list(itertools.starmap(range, itertools.pairwise([*firsts, len(words)])))
        self._line_of = [n for n, line in enumerate(self._lines) for _ in line]
        self._captions = [self._lettered(line) for line in self._lines]
        self._headings = dict(self._column_headings())
        self._marks = dict(self._pattern_marks())

    def features(self, first: int, stop: int) -> np.ndarray:
        """→ [stop − first, WIDTH]."""
        found = np.zeros((stop - first, WIDTH), np.float32)
        for row, word in zip(found, range(first, stop), strict=True):
            for name, size in itertools.chain(self._of_word(word), self._marks.get(word, ())):
                digest = zlib.crc32(name.encode())
                row[digest % WIDTH] += size if digest >> 31 else -size
        return found

    def cue(self, word: int) -> list[str]:
        """The last words before it on its line or, failing that, those of the line's caption."""
        line = self._line_of[word]
        before = range(max(self._lines[line].start, word - 2 * _CUE_WORDS), word)
        heading = self._headings.get(line, line - 1)
        return self._lettered(before) or (self._captions[heading] if heading >= 0 else [])

    def line_breaks(self, first: int, stop: int) -> int:
        return self._line_of[stop - 1] - self._line_of[first]

    def _of_word(self, word: int) -> _Features:
        number = self._line_of[word]
        line, count = self._lines[number], len(self._lines)
        yield f"starts {word == line.start}", _STRUCTURE
        yield f"ends {word == line[-1]}", _STRUCTURE
        for side, lines in (("top", number), ("foot", count - 1 - number)):
            for step in range(int(2 * math.log2(1 + lines)), 8):
                yield f"{side} {step}", _PLACE
        for step in range(6 * word // len(self.words), 5):
            yield f"part {step}", _PLACE
        for offset in (-1, 0, 1):
            form = self._forms[word + offset] if word + offset in line else ""
            yield f"word {offset} {form}", _WORDS
            yield f"shape {offset} {len(form) * form.isdigit()} {form.isalpha()}", _PLACE
        yield from _bag("cue", self.cue(word), _CUE)
        for offset in (-1, 0, 1):
            if 0 <= number + offset < count:
                yield from _bag(f"line {offset}", self._captions[number + offset], _WORDS)

    def _lettered(self, words: range) -> list[str]:
        forms = (self._forms[n] for n in words if self._forms[n].isalpha())
        found = [form for form in forms if len(form) >= _CAPTION_LETTERS or run_on(form, form)]
        return found[-_CUE_WORDS:]

    def _column_headings(self) -> Iterator[tuple[int, int]]:
        """A scanner often gives a column of captions, and then the column of their values."""
        lines = enumerate(self._lines)
        filled = (n for n, line in lines if any(self._forms[word].isalnum() for word in line))
        runs = itertools.groupby(filled, lambda n: not self._captions[n])
        for captions, values in itertools.pairwise([list(run) for _, run in runs]):
            if self._captions[captions[0]]:
                headings = itertools.chain(captions[-len(values) :], itertools.repeat(captions[-1]))
                yield from zip(values, headings, strict=False)

    def _pattern_marks(self) -> Iterator[tuple[int, list[tuple[str, float]]]]:
        """Each date, number and so on, with how it compares with the others of its kind."""
        kinds, sizes = self._patterns_and_sizes()
        values = {place: "".join(self._forms[slice(*place)]) for place in kinds}
        counts, ranked, seen = Counter(values.values()), sorted({*sizes.values()}), Counter[str]()
        for place, kind in sorted(kinds.items()):
            names = [f"{kind} times {n}" for n in range(1, min(counts[values[place]], 4))]
            names += [f"{kind} among first {n}" for n in range(seen[kind], 2)]
            seen[kind] += 1
            if place in sizes:
                larger = len(ranked) - bisect.bisect_right(ranked, sizes[place])
                names += [f"among largest {n}" for n in range(larger, 5)]
            first, last = place[0], place[1] - 1
            for word in range(*place):
                own = [*names, f"{kind} {word == first} {word == last}"]
                if word == first and self._follows_currency(first):
                    yield first - 1, [(name, _STRUCTURE) for name in (*own, "currency")]
                    own.append("after currency")
                yield word, [(kind, _PLACE), *((name, _STRUCTURE) for name in own)]

    def _patterns_and_sizes(self) -> tuple[dict[Place, str], dict[Place, float]]:
        kinds = {(first, stop): str(pattern) for first, stop, pattern in matches(self.words)}
        taken, sizes = {word for place in kinds for word in range(*place)}, {}
        text, placed = respelt(self.words)
        for number in NUMBER.finditer(text):
            if (place := covering(placed, *number.span()))[0] not in taken:
                kinds[place] = "decimal" if decimal_mark_of(number[0]) else "whole"
                if kinds[place] == "decimal":
                    sizes[place] = amount(number[0]) or 0.0
        return kinds, sizes

    def _follows_currency(self, word: int) -> bool:
        return not self.words[word].starts_line and is_money(f"{self.words[word - 1].form} 1")


def _bag(name: str, forms: Sequence[str], size: float) -> _Features:
    return ((f"{name} {form}", size / len(forms) ** 0.5) for form in forms)
