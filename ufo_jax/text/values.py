"""Where a value stands in a text, though it was typed another way or the text was misread."""

import bisect
import datetime
import decimal
import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

from ufo_jax.text import amounts, dates
from ufo_jax.text.words import Word, covering, inside_number, words_of

Place = tuple[int, int]  # The first word and the stop
_MIDNIGHT = re.compile(r"[ T]00:00(:00)?\Z")  # A spreadsheet's date has a time.
_SERIAL, _DAY_ZERO = re.compile("[2-5][0-9]{4}"), datetime.date(1899, 12, 30)  # Or it is a number.
_EXPONENT = re.compile(r"[0-9]\.[0-9]{1,15}[eE][+-]?[01]?[0-9]")
_LOOK_ALIKES = str.maketrans("oilsbz", "011582")
_LEAST_LETTERS, _LEAST_SIMILARITY = 6, 85  # Of a value that may differ from the text; in percent


def one_line(value: str) -> str:
    return " ".join(value.split())


def folded(form: str) -> str:
    return unicodedata.normalize("NFKC", form).casefold()


def typed_date(value: str) -> str:
    if _SERIAL.fullmatch(value):
        return (_DAY_ZERO + datetime.timedelta(int(value))).isoformat()
    return _MIDNIGHT.sub("", one_line(value))


class Document:
    """A text, in which to look for values."""

    def __init__(self, text: str) -> None:
        self.text, self.words = text, words_of(text)

    def offsets(self, place: Place) -> tuple[int, int]:
        return self.words[place[0]].start, self.words[place[1] - 1].end

    def written(self, place: Place) -> str:
        return one_line(self.text[slice(*self.offsets(place))])

    def places(self, value: str) -> list[Place]:
        """Those of the strictest reading that has any. None cuts a word or a number."""
        for search in (self._spelt, self._dated, self._counted, self._unpunctuated, self._misread):
            if found := [place for place in search(value) if self._is_whole(place)]:
                return found
        return []

    def is_misread(self, value: str) -> bool:
        """Whether it is found, but only by allowing for a slip."""
        found = self.places(value)
        others = itertools.chain(
            self._dated(value), self._counted(value), self._unpunctuated(value)
        )
        return bool(found) and found[0] not in {*self._spelt(value), *others}

    def _is_whole(self, place: Place) -> bool:
        return not any(inside_number(self.words, edge) for edge in place)

    def _spelt(self, value: str) -> list[Place]:
        found = [place for place in self._same(value, folded) if self._is_whole(place)]
        forms = [word.form for word in words_of(value)]
        own = {place: [word.form for word in self.words[slice(*place)]] for place in found}
        exact = [place for place in found if own[place] == forms]
        if exact or (value.isupper() and len(value) < 3):  # IN is not "in".
            return exact
        # Two numbers side by side are not one.
        return [place for place in found if len(own[place]) == len(forms) or len(value) > 4]

    def _dated(self, value: str) -> Iterator[Place]:
        if days := {*dates.readings(typed_date(value)).values()}:
            years = {f"{day.year % 100:02}" for day in days}
            for found in dates.WHOLE_DATE.finditer(self.text, overlapped=True):
                written = one_line(found[0])
                may_be = any(year in written for year in years)  # Parsing is slow.
                if may_be and dates.orders_meaning(written, days):
                    yield covering(self.words, *found.span())

    def _counted(self, value: str) -> Iterator[Place]:
        def sizes(written: str) -> set[float]:
            numbers = (amounts.amount(written, mark) for mark in ".,")
            return {abs(number) for number in numbers if number is not None}

        value = (
            f"{decimal.Decimal(value).normalize():f}"
            if _EXPONENT.fullmatch(value)
            else one_line(value)
        )
        is_number = amounts.is_money(value) or not any(map(str.isalpha, value))
        if is_number and (wanted := sizes(value)):
            for found in amounts.NUMBER.finditer(self.text):
                if not wanted.isdisjoint(sizes(found[0])):
                    yield covering(self.words, *found.span())

    def _unpunctuated(self, value: str) -> Iterable[Place]:
        return self._same(value, _plain) if len(_plain(value)) >= _LEAST_LETTERS else ()

    def _misread(self, value: str) -> Iterable[Place]:
        """A scanner takes O for 0, but a number with another digit is another number."""
        from rapidfuzz import fuzz

        if len(value) > 3 and (found := list(self._same(value, _as_scanned))):
            return found
        sought, (text, starts, ends) = _plain(value), self._squeezed(_plain)
        if sum(map(str.isalpha, sought)) < _LEAST_LETTERS or len(text) < len(sought):
            return ()
        if not (near := fuzz.partial_ratio_alignment(sought, text)):
            return ()
        edges = (
            [n for n in self._around(offsets, at) if starts[n] < ends[n]]
            for offsets, at in ((starts, near.dest_start), (ends, near.dest_end))
        )
        rated = [
            (fuzz.ratio(sought, text[starts[first] : ends[last]]), first, last + 1)
            for first, last in itertools.product(*edges)
        ]
        similarity, first, stop = max(rated, default=(0, 0, 0))
        digits = [re.sub(r"\D", "", own) for own in (value, self.written((first, stop or 1)))]
        is_other_number = digits[0] != digits[1] and len(digits[0]) == len(digits[1])
        return [(first, stop)] if similarity >= _LEAST_SIMILARITY and not is_other_number else ()

    def _around(self, offsets: Sequence[int], at: int) -> range:
        middle = bisect.bisect_left(offsets, at)
        return range(max(0, middle - 4), min(len(offsets), middle + 4))

    def _same(self, value: str, spell: Callable[[str], str]) -> Iterator[Place]:
        """Whatever the spacing."""
        text, starts, ends = self._squeezed(spell)
        sought = "".join(spell(word.form) for word in words_of(value))
        for found in re.finditer(f"(?={re.escape(sought)})", text) if sought else ():
            start, end = found.start(), found.start() + len(sought)
            first, last = bisect.bisect_right(starts, start) - 1, bisect.bisect_left(ends, end)
            if starts[first] == start and ends[last] == end:
                yield first, last + 1

    @functools.cached_property
    def _squeezed(self) -> Callable[[Callable[[str], str]], tuple[str, list[int], list[int]]]:
        return functools.cache(functools.partial(_squeezed, self.words))


def _squeezed(
    words: Sequence[Word], spell: Callable[[str], str]
) -> tuple[str, list[int], list[int]]:
    """The words end to end, and where each starts and ends there."""
    forms = [spell(word.form) for word in words]
    offsets = list(itertools.accumulate(map(len, forms), initial=0))
    return "".join(forms), offsets[:-1], offsets[1:]


def _plain(form: str) -> str:
    """Without accents or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", folded(form))))


def _as_scanned(form: str) -> str:
    return folded(form).translate(_LOOK_ALIKES)
