"""Entailment costs a pass for each label, so it reads only close texts, and their likeliest labels.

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
Shift = np.ndarray | float  # [C]: what a decision rule adds to the logits


def margin(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    """[..., C] → how far, in the units of `logits`, the answer is from being another."""
    if multi_label:
        return np.asarray(np.abs(logits).min(-1))
    return np.asarray(np.ptp(np.sort(logits)[..., -2:], axis=-1))


class Shortlist(NamedTuple):
    """Which labels to ask about, and what the others get.

    Attributes:
        worded: the labels whose hypothesis says anything.
        size: how many of them are asked about.
        weights: of the other terms, for a text that entailment does not read.
        widest_gap: how far, in log-odds, entailment may put a label behind its favourite.
        scale: multiplies entailment's log-odds first.
        cut: the `margin`, under `weights`, from which a text goes unread. Without one, as in
            formats up to 7, a text goes unread only if `widest_gap` proves its answer.
    """

    worded: np.ndarray
    size: int
    weights: Weights
    widest_gap: float | None = None
    scale: float = 1.0
    cut: float | None = None

    def choose(self, logits: np.ndarray) -> list[int]:
        """The labels to ask about: those with the highest of the [C] `logits`."""
        ranked = np.argsort(-logits[self.worded], kind="stable")
        return sorted(self.worded[ranked[: self.size]].tolist())

    def asked(
        self, task: Task, logits: Mapping[str, np.ndarray], weights: Weights, shift: Shift
    ) -> list[int] | None:
        """Given the terms that read the text alone: the labels to ask about, or None if settled."""
        if self.cut is None:
            return None if self._is_proven(logits, weights) else self.choose(logits[PROTOTYPES])
        by_text = weighted_sum(self.weights, logits) + shift
        return None if margin(by_text, task.multi_label) >= self.cut else self.choose(by_text)

    def _is_proven(self, logits: Mapping[str, np.ndarray], weights: Weights) -> bool:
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
