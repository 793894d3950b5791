"""What a label's example spans look like, which the encoder's states do not show.

The encoder is given no line breaks, and reads every string of digits much alike. So to the
tagger alone, a list of names is one name, and an ISBN is a phone number.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.inference.decoding import Candidate, Lattice, candidates, moved
from ufo_jax.text.patterns import CERTAIN, PATTERNS, Match
from ufo_jax.text.words import Word, joined

_MOST_SHAPES = 100  # Of a label, and the characters of each. Bounds the time of a comparison.
_LEAST_WITH_A_WORD = np.log(0.05)  # The encoder does read "May 5", whatever its shape.
_RULED_OUT = -12.0  # For each word of a checked pattern that none of a label's examples has
_CARD, _ISBN = map(list(PATTERNS).index, ("card", "isbn"))


class SpanShapes(NamedTuple):
    """One label's. A shape holds no text: "(415) 555-0132" is "999-999-9999"."""

    crosses_lines: bool
    shapes: Sequence[str]
    numbers: int  # How many of the spans have a digit
    variance: float  # Of the edits between such a span's shape and the nearest of the others
    patterns: Sequence[int] | None = None  # Those that its spans hold; None if that is unknown

    @classmethod
    def of(cls, spans: Sequence[Sequence[Word]], patterns: Collection[int] = ()) -> "SpanShapes":
        counts = dict(Counter(map(_shape, spans)).most_common(_MOST_SHAPES))
        numbers = [shape for shape in counts if "9" in shape]
        lone = [shape for shape in numbers if counts[shape] == 1 and len(counts) > 1]
        edits = [_fewest_edits(shape, [*counts.keys() - {shape}]) for shape in lone]
        total = sum(counts[shape] for shape in numbers)
        # However alike the examples are, the next number may differ by a digit.
        variance = 1 + sum(count**2 for count in edits) / max(total, 1)
        crosses_lines = any(word.starts_line for span in spans for word in span[1:])
        return cls(crosses_lines, list(counts), total, variance, sorted(patterns))

    def log_likelihood(self, span: Sequence[Word]) -> float:
        """Of a span with digits, beside that of a known shape. Few examples give long tails."""
        if "9" not in (shape := _shape(span)) or not self.shapes:
            return 0.0
        freedom, edits = self.numbers + 1, _fewest_edits(shape, self.shapes)
        student_t = float(-(freedom + 1) / 2 * np.log1p(edits**2 / (freedom * self.variance)))
        has_word = any(part.strip(".,").isalpha() for part in joined(span).split())
        return max(student_t, _LEAST_WITH_A_WORD) if has_word else student_t


def shaped_candidates(
    logits: np.ndarray,
    words: Sequence[Word],
    found: Sequence[Match],
    labels: Sequence[SpanShapes],
    lattice: Lattice | None = None,
) -> tuple[list[Candidate], np.ndarray]:
    """`decoding.candidates`, held to each label's shapes. Without `labels`, any shape will do.

    Also [words, labels], the chance of each word being in a span. That is for redaction, where an
    odd shape is no reason to leave a word. `lattice` is that of the `logits`, if it is at hand.
    """
    lattice = lattice or Lattice.of(logits, [len(logits)])
    chances = lattice.inside
    if not labels:
        return candidates(lattice), chances
    if (ruled_out := _ruled_out(len(words), found, labels)).any():
        shifts = np.column_stack([np.zeros(len(words)), ruled_out, ruled_out, 0 * ruled_out])
        lattice = Lattice.of(logits + _RULED_OUT * shifts, [len(logits)])
    checked = set[tuple[int, int, int]]()
    for first, stop, pattern in (match for match in found if match.pattern in CERTAIN):
        served = [n for n, label in enumerate(labels) if pattern in (label.patterns or ())]
        chances[first:stop] *= pattern != _ISBN  # It is nobody's secret.
        chances[first:stop, served] = np.maximum(chances[first:stop, served], 0.5)
        checked.update((first, stop, label) for label in served)
    one_line = [not label.crosses_lines for label in labels]
    spans = candidates(lattice, np.outer([word.starts_line for word in words], one_line))
    shaped = {
        span: shift
        for span in spans
        if span[:3] not in checked
        if (shift := labels[span.label].log_likelihood(words[span.first : span.stop]))
    }
    return moved(spans, shaped), chances


def _ruled_out(count: int, found: Sequence[Match], labels: Sequence[SpanShapes]) -> np.ndarray:
    """[words, labels]. An ISBN is no phone number, unless the examples say so."""
    ruled_out = np.zeros((count, len(labels)))
    for first, stop, pattern in (match for match in found if match.pattern in CERTAIN):
        lacks = [label.patterns is not None and pattern not in label.patterns for label in labels]
        # One plain number in ten has a card's check digit.
        if not (pattern == _CARD and stop == first + 1 and all(lacks)):
            ruled_out[first:stop] = lacks
    return ruled_out


def _shape(span: Sequence[Word]) -> str:
    """A 9 for each digit, an "a" for each run of letters, and a dash for what lies between."""
    shape = re.sub(r"[\W_]+", "-", re.sub(r"[^\W\d_]+", "a", joined(span)))
    return re.sub(r"\d", "9", shape).strip("-")[:_MOST_SHAPES]


def _fewest_edits(shape: str, others: Sequence[str]) -> int:
    """The least Levenshtein distance, worked out for all the others at once."""
    lengths = np.array([len(other) for other in others])
    places = np.arange(lengths.max() + 2)
    letters = np.array([list(other.ljust(len(places) - 1)) for other in others])
    costs = np.tile(places, (len(others), 1))
    for letter in shape:
        replaced = costs[:, :-1] + (letters != letter)
        costs = costs + 1
        costs[:, 1:] = np.minimum(costs[:, 1:], replaced)
        costs = np.minimum.accumulate(costs - places, axis=1) + places
    return int(costs[np.arange(len(others)), lengths].min())
