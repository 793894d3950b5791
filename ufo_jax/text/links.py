"""The words that run from one entity to another, which is where a text mostly relates them."""

import itertools
import re
from typing import NamedTuple

_END_CHARACTERS = 120  # Of a longer link, this much is kept at each end.


class Link(NamedTuple):
    words: str
    backwards: bool = False  # The tail comes first.


def link_between(text: str, head: str, tail: str) -> Link:
    """From the nearest two mentions, both included; the names alone where the text lacks one."""
    names = {"head": head, "tail": tail}
    longest_first = sorted(names, key=lambda role: -len(names[role]))  # One may hold the other.
    either = "|".join(f"(?P<{role}>{_pattern(text, names[role])})" for role in longest_first)
    neighbours = itertools.pairwise(re.finditer(either, text, re.IGNORECASE))
    found = [(one, other) for one, other in neighbours if one.lastgroup != other.lastgroup]
    if not found:
        return Link(f"{head} {tail}")
    first, second = min(found, key=lambda both: both[1].start() - both[0].end())
    words = text[first.start() : second.end()]
    if len(words) > 2 * _END_CHARACTERS:
        words = f"{words[:_END_CHARACTERS]} … {words[-_END_CHARACTERS:]}"
    return Link(words, first.lastgroup == "tail")


def _pattern(text: str, name: str) -> str:
    """Whole words if the text has them. It may inflect the name, or be written without spaces."""
    anywhere = r"\s+".join(map(re.escape, name.split()))
    whole = rf"(?<!\w){anywhere}(?!\w)"
    return whole if re.search(whole, text, re.IGNORECASE) else anywhere
