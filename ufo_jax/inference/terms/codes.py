"""Whether a pair's two texts have the same numbers and codes, which tells records apart.

An encoder reads "KX-TG9341" and "KX-TG9342" as nearly one word. Axes: A answers of one item.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import regex

from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Reads
from ufo_jax.inference.terms.probe import supporting_pairs
from ufo_jax.tasks.base import Task

CODES = "codes"
_PUNCTUATION = regex.compile(r"(?!(?<=\d)\.\d)[^\w\s]")  # But not a decimal point
_DIGIT = regex.compile(r"\d")
_CONCLUSIVE = 8  # Characters. A longer code says no more.
_UNMISTAKABLE = 4  # From this length, a code also counts where the other text spaces it otherwise.


def code_agreement(first: str, second: str) -> float:
    """From −1 to 1: the longest code that the texts share, against the longest that they could.

    A code is a word with a digit. It is 0 if either text has none.
    """
    words = [_PUNCTUATION.sub("", text.casefold()).split() for text in (first, second)]
    codes = [set(filter(_DIGIT.search, own)) for own in words]
    shared = codes[0] & codes[1]
    for own, other in zip(codes, reversed(words), strict=True):
        shared |= {code for code in own if len(code) >= _UNMISTAKABLE and _is_within(code, other)}
    found, *longest = (min(max(map(len, own), default=0), _CONCLUSIVE) for own in (shared, *codes))
    return (2 * min(found, *longest) - min(longest)) / _CONCLUSIVE


def _is_within(code: str, words: Sequence[str]) -> bool:
    """Whatever the spacing, but not as part of a longer number."""
    if code not in "".join(words):
        return False
    before, after = (r"(?<![\d.])" * code[0].isdigit(), r"(?![\d.])" * code[-1].isdigit())
    return bool(regex.search(before + " ?".join(map(regex.escape, code)) + after, " ".join(words)))


@dataclasses.dataclass(frozen=True, eq=False)
class Codes:
    """Agreement counts for the answer that means entailment or, where none does, by `own`."""

    kind: ClassVar[str] = CODES
    reads: ClassVar[Reads] = ("pairs",)

    own: np.ndarray | None = None  # [A]

    def logits(self, task: Task, batch: Sequence[Features]) -> Iterator[np.ndarray]:
        for features in batch:
            own = supporting_pairs(task, features).max(1) if self.own is None else self.own
            yield own * agreement_of(features)


def agreement_of(features: Features) -> float:
    return code_agreement(features.scores[0].passage, features.pairs[0].hypothesis)
