"""A document's logits → the probability of each span being a field's one value.

A span's logit is its first word's for starting, plus its last word's for ending, plus each word's
for being inside. All spans of the document compete, with each other and with having no value,
whose logit is 0. The sums take linear time.

Axes: W words, C fields. Logits are [..., W, 3, C]: to start, to end and to be inside.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ufo_jax.inference.decoding import Candidate

START, END, INSIDE = range(3)
_MOST_SPANS = 100


class Contest(NamedTuple):
    opening: np.ndarray  # [..., W, C]. A span's logit is its first word's, plus
    closing: np.ndarray  # its last word's.
    log_spans: np.ndarray  # [..., 1, C], of the exponentiated logits of all spans
    starts: np.ndarray  # [..., W, C], each word's probability, given that there is a value
    ends: np.ndarray

    @classmethod
    def of(cls, logits: np.ndarray) -> "Contest":
        opening, closing = _edges(*np.moveaxis(logits.astype(float), -2, 0), axis=-2)
        ending = closing + np.logaddexp.accumulate(opening, -2)
        starting = opening + np.flip(np.logaddexp.accumulate(np.flip(closing, -2), -2), -2)
        top = ending.max(-2, keepdims=True)
        total = top + np.log(np.exp(ending - top).sum(-2, keepdims=True))
        return cls(opening, closing, total, np.exp(starting - total), np.exp(ending - total))


def word_shares(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The gradient of a log-sum over spans with these edges: → [..., W, 3, C]."""
    return np.stack([starts, ends, np.cumsum(starts - ends, -2) + ends], -2)


def best_spans(logits: np.ndarray, most_words: int) -> list[tuple[int, int, float]]:
    """One field's [W, 3] → the first word, the stop and the logit of its likeliest spans."""
    opening, closing = _edges(*logits.astype(float).T, axis=0)
    found = []
    for size in range(1, min(most_words, len(logits)) + 1):
        own = opening[: len(logits) - size + 1] + closing[size - 1 :]
        firsts = np.argpartition(-own, min(_MOST_SPANS, len(own) - 1))[:_MOST_SPANS].tolist()
        found += [(first, first + size, float(own[first])) for first in firsts]
    return sorted(found, key=lambda span: -span[2])[:_MOST_SPANS]


def likeliest(found: Iterable[Candidate]) -> list[Candidate]:
    """One for each field."""
    ranked = sorted(found, key=lambda span: (span.probability, -span.first))
    return list({span.label: span for span in ranked}.values())


def _edges(
    start: np.ndarray, end: np.ndarray, inside: np.ndarray, *, axis: int
) -> tuple[np.ndarray, np.ndarray]:
    through = np.cumsum(inside, axis)
    return start - through + inside, end + through
