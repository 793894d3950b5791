"""A linear model of where each field's value starts and ends, over words' states and layout.

Axes: W words, F features, C fields.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.decoding import Candidate
from ufo_jax.inference.features import Features
from ufo_jax.inference.field_decoding import END, START, best_spans
from ufo_jax.inference.field_forms import FieldForm
from ufo_jax.inference.layout import Layout
from ufo_jax.inference.terms.base import Reads
from ufo_jax.inference.terms.tagger import word_features
from ufo_jax.tasks.base import Task
from ufo_jax.text.names import plain_words
from ufo_jax.text.values import folded
from ufo_jax.text.words import inside_number, joined

FIELD_FINDER = "field_finder"
_NAMED, _INSIDE_NUMBER = 2.0, -20.0  # Log-odds, before any example is seen
_LEAST_PROBABILITY = 0.02
_WORDS_AT_ONCE = 1024


@dataclasses.dataclass(frozen=True, eq=False)
class FieldFinder:
    kind: ClassVar[str] = FIELD_FINDER
    reads: ClassVar[Reads] = ("words",)

    centre: np.ndarray
    spread: np.ndarray
    weights: np.ndarray  # [F, 3C]
    layout_weights: np.ndarray  # [layout.WIDTH, 3C]
    forms: Sequence[FieldForm]
    calibration: np.ndarray  # The slope and the offset of a value's log-odds
    described: Sequence[int] = ()  # The fields that have a description and no example

    def __post_init__(self) -> None:
        # A saved record comes back as a list.
        object.__setattr__(self, "forms", [FieldForm(*form) for form in self.forms])

    def logits(self, task: Task, batch: Sequence[Features]) -> list[np.ndarray]:
        """For each run of words, what their states say: [W, 3C]."""
        runs = (features.words for features in batch if features.words)
        return [word_features(run, self.centre, self.spread) @ self.weights for run in runs]

    def with_layout(
        self, logits: np.ndarray, layout: Layout, names: Sequence[object]
    ) -> np.ndarray:
        """A whole document's [W, 3C] → [W, 3, C]."""
        parts = [
            layout.features(first, min(first + _WORDS_AT_ONCE, len(logits))) @ self.layout_weights
            for first in range(0, len(logits), _WORDS_AT_ONCE)
        ]
        prior = prior_logits(layout, names)
        return prior + (logits + np.concatenate(parts)).reshape(prior.shape)


def prior_logits(layout: Layout, names: Sequence[object]) -> np.ndarray:
    """[W, 3, C]. A value tends to follow its field's name, and no number is cut."""
    words = range(len(layout.words))
    parts = [folded(plain_words(str(name))).split() for name in names]
    named = [
        [len({*own} & {*cue}) / max(len(own), 1) for own in parts] for cue in map(layout.cue, words)
    ]
    cuts = _INSIDE_NUMBER * np.array([inside_number(layout.words, n) for n in (*words, len(words))])
    logits = np.zeros((len(words), 3, len(names)), np.float32)
    logits[:, START], logits[:, END] = _NAMED * np.array(named) + cuts[:-1, None], cuts[1:, None]
    return logits


def field_candidates(
    logits: np.ndarray, layout: Layout, forms: Sequence[FieldForm]
) -> list[Candidate]:
    """Each likely value of each field, at its likeliest place, with the probability of all."""
    found = []
    for field, form in enumerate(forms):
        places = defaultdict(list)
        for first, stop, logit in best_spans(logits[..., field], form.most_words):
            written = joined(layout.words[first:stop])
            logit += form.log_likelihood(written, layout.line_breaks(first, stop))
            places[written].append((logit, -first, stop))
        sums = [np.logaddexp.reduce([place[0] for place in own]) for own in places.values()]
        total = np.logaddexp.reduce([form.absence, *sums])
        for logit, (_, first, stop) in zip(sums, map(max, places.values()), strict=True):
            if (probability := float(np.exp(logit - total))) >= _LEAST_PROBABILITY:
                found.append(Candidate(-first, stop, field, probability))
    return found
