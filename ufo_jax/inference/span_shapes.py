"""What a label's example spans look like, which the encoder's states do not show.

The encoder is given no line breaks, and reads every string of digits much alike. So to the
tagger alone, a list of names is one name, and an ISBN is a phone number.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.inference.decoding import Candidate, candidates, moved
from ufo_jax.text.words import Word, joined

_MOST_SHAPES = 100  # Of a label, and the characters of each. Bounds the time of a comparison.
_LEAST_WITH_A_WORD = np.log(0.05)  # The encoder does read "May 5", whatever its shape.


class SpanShapes(NamedTuple):
    """One label's. A shape holds no text: "(415) 555-0132" is "999-999-9999"."""

    crosses_lines: bool
    shapes: Sequence[str]
    numbers: int  # How many of the spans have a digit
    variance: float  # Of the edits between such a span's shape and the nearest of the others

    @classmethod
    def of(cls, spans: Sequence[Sequence[Word]]) -> "SpanShapes":
        counts = dict(Counter(map(_shape, spans)).most_common(_MOST_SHAPES))
        numbers = [shape for shape in counts if "9" in shape]
        lone = [shape for shape in numbers if counts[shape] == 1 and len(counts) > 1]
        edits = [_fewest_edits(shape, [*counts.keys() - {shape}]) for shape in lone]
        total = sum(counts[shape] for shape in numbers)
        # However alike the examples are, the next number may differ by a digit.
        variance = 1 + sum(count**2 for count in edits) / max(total, 1)
        crosses_lines = any(word.starts_line for span in spans for word in span[1:])
        return cls(crosses_lines, list(counts), total, variance)

    def log_likelihood(self, span: Sequence[Word]) -> float:
        """Of a span with digits, beside that of a known shape. Few examples give long tails."""
        if "9" not in (shape := _shape(span)) or not self.shapes:
            return 0.0
        freedom, edits = self.numbers + 1, _fewest_edits(shape, self.shapes)
        student_t = float(-(freedom + 1) / 2 * np.log1p(edits**2 / (freedom * self.variance)))
        has_word = any(part.strip(".,").isalpha() for part in joined(span).split())
        return max(student_t, _LEAST_WITH_A_WORD) if has_word else student_t


def shaped_candidates(
    logits: np.ndarray, words: Sequence[Word], labels: Sequence[SpanShapes]
) -> list[Candidate]:
    """`decoding.candidates`, held to each label's shapes. Without `labels`, any shape will do."""
    if not labels:
        return candidates(logits)
    one_line = [not label.crosses_lines for label in labels]
    found = candidates(logits, np.outer([word.starts_line for word in words], one_line))
    shifts = {
        span: shift
        for span in found
        if (shift := labels[span.label].log_likelihood(words[span.first : span.stop]))
    }
    return moved(found, shifts)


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
