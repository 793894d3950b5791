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
from ufo_jax.text.words import Word

TAGGER = "tagger"
# Beside a word's own states, which have length 1.
_NEIGHBOUR, _SPELLING, _BIAS = 0.5, 0.2, 0.3


@dataclasses.dataclass(frozen=True, eq=False)
class Tagger:
    kind: ClassVar[str] = TAGGER
    reads: ClassVar[Reads] = ("words",)

    centre: np.ndarray  # [T, D]
    spread: np.ndarray  # [T, D]
    weights: np.ndarray  # [F, 1 + 2C]
    calibration: np.ndarray  # The slope and the offset of a span's log-odds
    usual_odds: float  # What entailment gives a doubtful span, which differs from model to model
    shapes: Sequence[SpanShapes] = ()  # One a label; without them, a span may have any shape

    def __post_init__(self) -> None:
        # A saved record comes back as a list.
        object.__setattr__(self, "shapes", [SpanShapes(*label) for label in self.shapes])

    def logits(self, task: Task, batch: Sequence[Features]) -> list[np.ndarray]:
        """For each run of words, [W, 1 + 2C], with the tags of `decoding`."""
        runs = (one.words for one in batch if one.words)
        return [word_features(run, self.centre, self.spread) @ self.weights for run in runs]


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
