"""Split a text into sentences, and rank passages by the rare words they share with a query."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import regex
from Stemmer import Stemmer

from ufo_jax.pausing import pause

# The look-behind and the possessive repeats keep a long run of dots or spaces linear.
_BOUNDARY = regex.compile(
    r"""(?V1)(?<![.!?…])(?P<stop>[.!?…]++)(?P<close>["'\p{Pe}\p{Pf}\p{Pi}]*+)\s++"""
    r"|[\p{Sentence_Terminal}--[.!?․﹒．]]++[\p{Pe}\p{Pf}]*+|．(?!\d)"  # 。 । ؟ and their like
    r"|[\p{Thai}\p{Lao}]\s++(?=[\p{Thai}\p{Lao}])"  # These end a sentence with a space.
    r"|\n(?=[ \t\r]*+(?:\n|[-*•] ))"
)
_ABBREVIATION = re.compile(
    r"(?<![\w'’])(?:[A-Z]|[a-z]\.[a-z]|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Col|Lt|Sgt|Capt|Rev|Sen|Gov"
    r"|Rep|Fig|vs?|cf|approx|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\Z"
)
_LAST_OR_NOT = re.compile(r"(?<!\w)(?:etc|Inc|Ltd|Co|Corp|No|al)\Z")
_LONGEST_ABBREVIATION = 6
# Scripts whose words no spaces set apart; Korean joins its particles to them.
_UNSPACED = r"[\p{L}&&[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Line_Break=SA}]]"
_WORD = regex.compile(rf"(?V1)[[\p{{L}}\p{{N}}]--{_UNSPACED}][\w\p{{N}}--_--{_UNSPACED}]*+")
_LETTER_AND_NEXT = regex.compile(rf"(?V1)({_UNSPACED}\p{{M}}*+)(?=({_UNSPACED}\p{{M}}*+)?)")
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
    pause()
    wanted = stems(query)
    holders: dict[str, list[int]] = {}
    for index, passage in enumerate(passages):
        for stem in wanted & stems(passage):
            holders.setdefault(stem, []).append(index)
    scores = np.zeros(len(passages))
    for stem in sorted(holders):  # A fixed order of sums breaks ties alike in every process.
        scores[holders[stem]] += np.log((len(passages) + 1) / len(holders[stem]))
    return scores


def mentions(text: str, name: str) -> bool:
    """Whether `text` holds the words of `name`, whatever their case, order and endings."""
    wanted = stems(name)
    return wanted <= stems(text) if wanted else name.casefold() in text.casefold()


def _ends_sentence(text: str, boundary: regex.Match[str]) -> bool:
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


def stems(text: str) -> set[str]:
    """The words without their English endings; where words run on, letters and pairs of them."""
    text = unicodedata.normalize("NFKC", text).casefold()
    words = [word for word in set(_WORD.findall(text)) if not _FUNCTION_WORD.fullmatch(word)]
    found = set(Stemmer("english").stemWords(words))  # One stemmer cannot serve two threads.
    for letter, following in _LETTER_AND_NEXT.findall(text):
        found |= {letter, letter + following}
    return found
