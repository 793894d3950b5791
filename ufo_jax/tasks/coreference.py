"""Whom does a pronoun mean? Each candidate takes its place, and the text may entail the result."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.tasks.base import ENTAILMENT, NOT_ENTAILMENT, Item, Pair, Task, entailment_log_odds
from ufo_jax.tasks.items import (
    Fields,
    as_text,
    excerpt,
    is_absent,
    read_fields,
    read_slots,
    read_text,
)
from ufo_jax.tasks.labels import LabelIndex, label_key, listing
from ufo_jax.text.passages import sentence_spans
from ufo_jax.text.pronouns import put_name

NEITHER = "neither"
# The log-odds that a candidate must pass to beat "neither".
NEITHER_LOG_ODDS = -1.0
# How much of the text around the pronoun the hypothesis repeats.
WORDS_BEFORE = 1
WORDS_AFTER = 5
WHOLE_OPENING_WORDS = 2  # So few words before the pronoun are all kept, with their subject.
# A text up to this long is read whole: earlier sentences say whom it is about.
WHOLE_TEXT_CHARACTERS = 1200


class Mention(NamedTuple):
    """The pronoun is `text[start:end]`."""

    text: str
    start: int
    end: int
    candidates: list[str]


@dataclass(frozen=True)
class Coreference(Task):
    """Items have a "text", a "pronoun", "candidates", and optionally a "pronoun_offset".

    The offset counts characters from 0. Answers are the candidates, then "neither".
    """

    kind: ClassVar[str] = "coreference"

    def pairs(self, item: Item) -> list[Pair]:
        mention = read_mention(item)
        text, start, end, candidates = mention
        first, last = _passage(mention)
        opening = max(begin for begin, _ in sentence_spans(text[first:end]))
        before = text[first + opening : start]
        if len(before.split()) > WHOLE_OPENING_WORDS:
            before = _last_words(before, WORDS_BEFORE)
        after = _first_words(text[end:last], WORDS_AFTER)
        premise = text[first:last]
        partial = premise != text.strip()
        return [
            Pair(premise, put_name(before, text[start:end], after, name.strip()), partial)
            for name in candidates
        ]

    def answers(self, item: Item) -> list[str]:
        return [*_candidates(_fields(item)), NEITHER]

    def scores(self, item: Item, log_probs: np.ndarray) -> np.ndarray:
        return np.append(entailment_log_odds(log_probs), NEITHER_LOG_ODDS)

    def targets(self, item: Item, label: Any) -> list[str]:
        right = self.resolve(item, label)
        return [ENTAILMENT if name == right else NOT_ENTAILMENT for name in self.answers(item)[:-1]]

    def resolve(self, item: Item, label: Any) -> str:
        """The candidate that `label` names, or "neither"."""
        answers = self.answers(item)
        position = LabelIndex(answers).find(label)
        if position is not None:
            return answers[position]
        if label_key(label) in ("none", "nobody"):
            return NEITHER
        raise InputError(
            f"the label {label!r} is not one of the candidates {listing(answers[:-1])}; "
            f"give one of those, or {NEITHER!r}"
        )

    def fixed_answers(self) -> None:
        return None


def read_mention(item: Item) -> Mention:
    fields = _fields(item)
    text, pronoun = read_text(fields, "text"), read_text(fields, "pronoun").strip()
    candidates = _candidates(fields)
    spans = dict(_occurrences(text, pronoun))
    if not spans:
        raise InputError(f"the pronoun {pronoun!r} is not a word of the text; give it as written")
    offset = fields.get("pronoun_offset")
    if is_absent(offset):
        start = next(iter(spans))
        if len(spans) > 1:
            notices.warning(
                "%r occurs %d times in %r; took the first (give pronoun_offset to choose another)",
                pronoun,
                len(spans),
                excerpt(text),
            )
    else:
        start = next((start for start in spans if str(start) == as_text(offset).strip()), -1)
        if start < 0:
            raise InputError(
                f"pronoun_offset is {as_text(offset)}, but {pronoun!r} starts at {listing(spans)}; "
                "give one of those (characters, counted from 0)"
            )
    return Mention(text, start, spans[start], candidates)


def _fields(item: Item) -> Fields:
    return read_fields(item, ("text", "pronoun", "candidates"), optional=("pronoun_offset",))


def _candidates(fields: Fields) -> list[str]:
    names = [as_text(slot) for slot in read_slots(fields, "candidate") if slot is not None]
    if not names:
        raise InputError(
            "there are no candidates; give 'candidates' as a list, or candidate_1, candidate_2, …"
        )
    if NEITHER in map(label_key, names):
        raise InputError(f"{NEITHER!r} is always a possible answer; remove it from the candidates")
    return names


def _occurrences(text: str, phrase: str) -> list[tuple[int, int]]:
    pattern = rf"(?<!\w){re.escape(phrase)}(?!\w)"
    return [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]


def _passage(mention: Mention) -> tuple[int, int]:
    """Of a long text, the sentences that hold the pronoun and each candidate's nearest mention."""
    text, first, last, candidates = mention
    if len(text) <= WHOLE_TEXT_CHARACTERS:
        return len(text) - len(text.lstrip()), len(text.rstrip())
    for name in candidates:
        spans = _occurrences(text, name.strip())
        # A candidate in other words than the text's could stand anywhere.
        start, end = min(
            spans, key=lambda span: abs(span[0] - mention.start), default=(0, len(text))
        )
        first, last = min(first, start), max(last, end)
    run = [(start, end) for start, end in sentence_spans(text) if start < last and end > first]
    return run[0][0], run[-1][1]


def _first_words(text: str, count: int) -> str:
    """`text` up to its `count`th word. What touches the pronoun, such as a comma, is no word."""
    words = re.match(rf"\S*+(?:\s++\S++){{0,{count}}}", text)
    return words[0] if words else ""


def _last_words(text: str, count: int) -> str:
    return _first_words(text[::-1], count)[::-1]
