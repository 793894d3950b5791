"""Split a text into sentences, and rank passages by the rare words they share with a query."""

import functools
import re
from collections.abc import Sequence

import numpy as np

# The look-behind and the possessive repeats keep a long run of dots or spaces linear.
_BOUNDARY = re.compile(
    r"""(?<![.!?…])(?P<stop>[.!?…]++)(?P<close>["'”’)\]]*+)\s++"""
    r"|[。！？]++|\n(?=[ \t\r]*+(?:\n|[-*•] ))"
)
_ABBREVIATION = re.compile(
    r"(?<![\w'’])(?:[A-Z]|[a-z]\.[a-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Col|Lt|Sgt|Capt|Rev|Sen|Gov"
    r"|Rep|Fig|vs?|cf|approx|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\Z"
)
_LAST_OR_NOT = re.compile(r"(?<!\w)(?:etc|Inc|Ltd|Co|Corp|No|al)\Z")
_LONGEST_ABBREVIATION = 6
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_FUNCTION_WORD = re.compile(
    r"an?|the|and|or|of|to|in|on|at|for|with|by|as|that|this|it|is|are|was|were|be|been"
    r"|do|does|did|has|have|had|what|who|which|s|t"
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Each sentence's start and end in `text`, without the spaces around it."""
    cuts = [match.end() for match in _BOUNDARY.finditer(text) if _ends_sentence(text, match)]
    spans = []
    for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
        piece = text[start:end]
        if piece.strip():
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`, in order. Only the spaces between them are lost."""
    return [text[start:end] for start, end in sentence_spans(text)]


def relevance(passages: Sequence[str], query: str) -> np.ndarray:
    """For each passage, the summed rarity among `passages` of the words it shares with `query`."""
    wanted = _stems(query)
    holders: dict[str, list[int]] = {}
    for index, passage in enumerate(passages):
        for stem in wanted & _stems(passage):
            holders.setdefault(stem, []).append(index)
    scores = np.zeros(len(passages))
    for stem in sorted(holders):  # A fixed order of sums breaks ties alike in every process.
        scores[holders[stem]] += np.log((len(passages) + 1) / len(holders[stem]))
    return scores


def _ends_sentence(text: str, boundary: re.Match[str]) -> bool:
    if not boundary["stop"] or boundary[0].count("\n") > 1:
        return True
    following = text[boundary.end() : boundary.end() + 1]
    if following.islower() and (boundary["close"] or boundary["stop"] in ("...", "…")):
        return False
    if boundary["stop"] != "." or boundary["close"]:
        return True
    window = (max(0, boundary.start() - _LONGEST_ABBREVIATION), boundary.start())
    if _LAST_OR_NOT.search(text, *window):
        return following.isupper()
    return not _ABBREVIATION.search(text, *window)


def _stems(text: str) -> set[str]:
    return {_stem(word) for word in _WORD.findall(text.casefold())} - {""}


@functools.lru_cache(maxsize=2**14)
def _stem(word: str) -> str:
    """A form that a word shares with its regular inflections; empty for a function word."""
    if _FUNCTION_WORD.fullmatch(word):
        return ""
    if len(word) > 3 and not word.endswith("ss"):
        word = word.removesuffix("s")
    for suffix in ("ing", "ed", "e"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            word = word.removesuffix(suffix)
            break
    if len(word) > 3 and word[-1] == word[-2] and word.isalpha():
        word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word
