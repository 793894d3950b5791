"""Strings whose form says what they are: addresses, numbers with check digits, and dates."""

import functools
import ipaddress
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import regex

from ufo_jax.text.dates import ENGLISH_DATE, is_date
from ufo_jax.text.words import Word, covering

_Places = Iterable[tuple[int, int]]
_ALONE, _ENDED = r"(?<![\w+]|[0-9][.-])", r"(?!\w|[.-][0-9])"
_TOKEN = regex.compile(r"(?<!\S)\S{4,2000}(?!\S)")
_IBAN = regex.compile(r"(?i)\b[a-z]{2}[0-9]{2}(?:[ -]?[a-z0-9]{4}){2,7}(?:[ -]?[a-z0-9]{1,3})?\b")
_CARD = regex.compile(
    rf"{_ALONE}(?:[0-9]{{12,19}}|[0-9]{{4}}([ .-])[0-9]{{4,6}}\1[0-9]{{4,5}}(?:\1[0-9]{{1,4}})?)"
    rf"{_ENDED}"
)
_IP = regex.compile(
    rf"(?i){_ALONE}(?:[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}|(?:[0-9a-f]{{0,4}}:){{2,7}}[0-9a-f]{{1,4}})"
    rf"{_ENDED}"
)
# One phone number in eleven has an ISBN's check digit, so the word or the hyphens must be there.
_ISBN = regex.compile(
    rf"(?i){_ALONE}(?:(?<=isbn[^\n]{{0,20}})[0-9][0-9 -]{{8,15}}[0-9x]|97[89][0-9-]{{10,14}}"
    rf"|[0-9]{{1,5}}-[0-9]{{1,7}}-[0-9]{{1,7}}-[0-9x]){_ENDED}"
)
_TIME = regex.compile(
    r"(?i)(?<![0-9:])[0-2]?[0-9]:[0-5][0-9](?::[0-5][0-9])?(?: ?[ap]m\b)?(?![0-9])"
)
_DIALLED = regex.compile(r"[+(]{0,2}[0-9][0-9 ()./+\p{Pd}\xa0]{5,200}(?:(?:x|ext\.? ?)[0-9]{1,6})?")
_ANY_LENGTH = "DE"  # A region whose numbers have any length, for those without a country's code
_PHONE_DIGITS = 7


@functools.cache
def _linkifier() -> Any:
    from linkify_it import LinkifyIt
    from linkify_it.tlds import TLDS

    return LinkifyIt(options={"fuzzy_link": True}).tlds(TLDS)


def _links(text: str, *, mail: bool) -> _Places:
    for token in _TOKEN.finditer(text):
        if "." in token[0][1:-1] and ("@" in token[0]) == mail and regex.search(r"\pL", token[0]):
            # The library takes no accent before an @.
            for link in _linkifier().match(regex.sub(r"\p{Latin}(?<![ -~])", "x", token[0])) or ():
                yield token.start() + link.index, token.start() + link.last_index


def _checked(pattern: regex.Pattern[str], text: str, is_valid: Callable[[str], bool]) -> _Places:
    """A pattern may take in the group after a number, so each match is also tried without it."""
    for found in pattern.finditer(text):
        for written in (found[0], found[0].rpartition(" ")[0]):
            if written and is_valid(written):
                yield found.start(), found.start() + len(written)
                break


def _is_iban(written: str) -> bool:
    from stdnum import iban

    return bool(iban.is_valid(written, check_country=False))


def _is_isbn(written: str) -> bool:
    from stdnum import isbn

    return bool(isbn.is_valid(written))


def _is_card(written: str) -> bool:
    from stdnum import luhn

    digits = regex.sub("[^0-9]", "", written)
    return len(digits) >= 12 and luhn.is_valid(digits)


def _is_ip(written: str) -> bool:
    try:
        return bool(ipaddress.ip_address(written))
    except ValueError:
        return False


def _phones(text: str) -> _Places:
    for run in _DIALLED.finditer(text):
        if sum(map(str.isdigit, run[0])) >= _PHONE_DIGITS:
            from phonenumbers import Leniency, PhoneNumberMatcher

            for found in PhoneNumberMatcher(run[0], _ANY_LENGTH, Leniency.POSSIBLE):
                if sum(map(str.isdigit, found.raw_string)) >= _PHONE_DIGITS:
                    yield run.start() + found.start, run.start() + found.end


class Pattern(NamedTuple):
    find: Callable[[str], _Places]
    names: str  # What a label's name or description calls it, as a regular expression
    certain: bool = True  # Whether its check leaves little room for it to be something else


# Of two that overlap, the earlier stands. A saved tagger has weights for each, in this order.
PATTERNS = {
    "email": Pattern(functools.partial(_links, mail=True), "e-? ?mail"),
    "url": Pattern(functools.partial(_links, mail=False), "url|link|web ?(?:site|page|address)"),
    "iban": Pattern(lambda text: _checked(_IBAN, text, _is_iban), "iban|bank account"),
    "ip": Pattern(lambda text: _checked(_IP, text, _is_ip), "ip(?:v[46])?"),
    "isbn": Pattern(lambda text: _checked(_ISBN, text, _is_isbn), "isbn"),
    "card": Pattern(
        lambda text: _checked(_CARD, text, _is_card), "(?:credit |debit |payment )?card"
    ),
    "date": Pattern(
        lambda text: (found.span() for found in ENGLISH_DATE.finditer(text) if is_date(found)),
        "date|day|birthday",
        certain=False,
    ),
    "time": Pattern(lambda text: map(regex.Match.span, _TIME.finditer(text)), "time", False),
    "phone": Pattern(_phones, "(?:tele)?phone|mobile|fax|tel", certain=False),
}
CERTAIN = frozenset(n for n, pattern in enumerate(PATTERNS.values()) if pattern.certain)


class Match(NamedTuple):
    """The words `first` to `stop`, and the place of a pattern in `PATTERNS`."""

    first: int
    stop: int
    pattern: int


def matches(words: Sequence[Word]) -> list[Match]:
    """In the order of the text. No two share a word."""
    text, placed = respelt(words)
    found, taken = [], set[int]()
    for place, pattern in enumerate(PATTERNS.values()):
        for start, end in pattern.find(text):
            first, stop = covering(placed, start, end)
            if first < stop and taken.isdisjoint(range(first, stop)):
                taken.update(range(first, stop))
                found.append(Match(first, stop, place))
    return sorted(found)


def patterns_named(wording: str, *, whole: bool = False) -> Iterator[int]:
    """Those whose names it has or, if `whole`, those that it only names."""
    find = regex.fullmatch if whole else regex.search
    for place, pattern in enumerate(PATTERNS.values()):
        if find(rf"(?i)\b(?:{pattern.names})(?: number| address)?(?:e?s)?\b", wording):
            yield place


def respelt(words: Sequence[Word]) -> tuple[str, list[Word]]:
    """The text with plain spaces and line breaks, and the words with their places in that."""
    parts, placed, length = [], [], 0
    for word in words:
        parts.append(("\n" if word.starts_line else " " * word.spaced) + word.form)
        length += len(parts[-1])
        placed.append(word._replace(start=length - len(word.form), end=length))
    return "".join(parts), placed
