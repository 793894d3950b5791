"""A linear tagger of words, over their frozen states and those of their neighbours.

Axes: W words, T taps, D model width, F features, C labels.
"""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.features import Features
from ufo_jax.inference.span_shapes import SpanShapes
from ufo_jax.inference.terms.base import Reads
from ufo_jax.inference.word_states import WordStates
from ufo_jax.tasks.base import Task
from ufo_jax.text.patterns import PATTERNS, Match
from ufo_jax.text.words import Word

TAGGER = "tagger"
# Beside a word's own states, which have length 1.
_NEIGHBOUR, _SPELLING, _BIAS, _PATTERN = 0.5, 0.2, 0.3, 0.5
PLAIN_FEATURES = 8  # The last of `word_features`, which are not made of states
PATTERN_FEATURES = 3 * len(PATTERNS)


@dataclasses.dataclass(frozen=True, eq=False)
class Tagger:
    kind: ClassVar[str] = TAGGER
    reads: ClassVar[Reads] = ("words",)

    centre: np.ndarray  # [T, D]
    spread: np.ndarray  # [T, D]
    weights: np.ndarray  # [F, 1 + 3C]; without the last C, no logit counts for ending a span
    calibration: np.ndarray  # The slope and the offset of a span's log-odds
    usual_odds: float  # What entailment gives a doubtful span, which differs from model to model
    shapes: Sequence[SpanShapes] = ()  # One a label; without them, a span may have any shape
    pattern_weights: np.ndarray | None = None  # [PATTERN_FEATURES, 1 + 3C]
    described: Sequence[int] = ()  # The labels that have a description and no example

    def __post_init__(self) -> None:
        # A saved record comes back as a list.
        object.__setattr__(self, "shapes", [SpanShapes(*label) for label in self.shapes])

    def logits(self, task: Task, batch: Sequence[Features]) -> list[np.ndarray]:
        """For each run of words, what their states say of the tags of `decoding`: [W, 1 + 3C]."""
        runs = (features.words for features in batch if features.words)
        lacking = 1 + 3 * len(task.answers(None)) - self.weights.shape[1]
        found = (word_features(run, self.centre, self.spread) @ self.weights for run in runs)
        return [np.pad(logits, ((0, 0), (0, lacking))) for logits in found]

    def with_patterns(self, logits: np.ndarray, found: Sequence[Match]) -> np.ndarray:
        if self.pattern_weights is None:
            return logits
        return logits + pattern_features(len(logits), found) @ self.pattern_weights


def pattern_features(words: int, found: Sequence[Match]) -> np.ndarray:
    """Whether each word begins, goes on with and ends a match of each pattern."""
    features = np.zeros((words, len(PATTERNS), 3), np.float32)
    for first, stop, pattern in found:
        own = features[first:stop, pattern]
        own[0, 0] = own[1:, 1] = own[-1, 2] = _PATTERN
    return features.reshape(words, -1)


def word_features(run: WordStates, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """→ [W, F]."""
    present = np.array([word is not None for word in run.words])
    taps = unit((run.states - centre) / spread) * present[:, None, None]
    own, beside = taps[1:-1].reshape(len(taps) - 2, -1), _NEIGHBOUR * unit(taps.mean(1))
    spelling = _SPELLING * np.array(list(map(_spelling, run.words, run.words[1:], run.words[2:])))
    parts = own * len(centre) ** -0.5, beside[:-2], beside[2:], spelling
    return np.hstack([*parts, np.full((len(own), 1), _BIAS)], dtype=np.float32)


def _spelling(before: Word | None, word: Word | None, after: Word | None) -> list[bool]:
    assert word
    form = word.form
    letters = [form[0].isupper(), form.isupper(), form.isdigit(), not form[0].isalnum()]
    return [*letters, before is None, not word.spaced, after is not None and not after.spaced]
