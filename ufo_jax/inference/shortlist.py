"""Entailment costs a pass for each label, so it reads only those that the text's vector favours.

Axes: C labels.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ufo_jax.inference.features import Features
from ufo_jax.inference.terms.base import Weights, weighted_sum
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.prototypes import PROTOTYPES
from ufo_jax.tasks.base import Task, entailment_log_odds

_UNLISTED_LOG_ODDS = -3.0  # With several labels a text, one off the shortlist is unlikely.


class Shortlist(NamedTuple):
    """Which labels to ask about, and what the others get.

    Attributes:
        worded: the labels whose hypothesis says anything.
        size: how many of them are asked about.
        weights: of the other terms, for a text that entailment does not read.
        widest_gap: how far, in log-odds, entailment may put a label behind its favourite. With
            such a bound, a text whose answer it cannot change goes unread.
        scale: multiplies entailment's log-odds first.
    """

    worded: np.ndarray
    size: int
    weights: Weights
    widest_gap: float | None = None
    scale: float = 1.0

    def choose(self, logits: Mapping[str, np.ndarray]) -> np.ndarray:
        """The labels to ask about, given the [C] logits of the terms that read the text alone."""
        ranked = np.argsort(-logits[PROTOTYPES][self.worded], kind="stable")
        return np.sort(self.worded[ranked[: self.size]])

    def is_settled(self, logits: Mapping[str, np.ndarray], weights: Weights) -> bool:
        """Whether the label that leads without entailment would win whatever that said."""
        # Nothing bounds what a probe may add.
        if not self.widest_gap or weights.keys() - logits.keys() != {ENTAILMENT}:
            return False
        rest = weighted_sum({name: weights[name] for name in weights if name in logits}, logits)
        second, first = np.partition(rest, -2)[-2:]
        agrees = rest.argmax() == weighted_sum(self.weights, logits).argmax()
        return bool(agrees and first - second > np.abs(weights[ENTAILMENT]) * self.widest_gap)

    def task_scores(self, task: Task, features: Features) -> np.ndarray:
        """[C]. A label off the list takes the lowest log-odds, and one with no wording the mean."""
        full = np.zeros(len(features.answers))
        if len(features.asked):
            log_odds = self.scale * entailment_log_odds(features.log_probs)
            log_odds = np.maximum(log_odds, log_odds.max() - (self.widest_gap or np.inf))
            ceiling = _UNLISTED_LOG_ODDS if task.multi_label else np.inf
            full[:] = 0.0 if task.multi_label else log_odds.mean()
            full[self.worded] = min(log_odds.min(), ceiling)
            full[list(features.asked)] = log_odds
        return full
