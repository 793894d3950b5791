"""Classification's two opinions, entailment and text prototypes, and the weight of each."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.solving.calibration import Prior, log_likelihood, posterior_weights
from ufo_jax.solving.text_prototypes import ClassMeans, SentenceEncoder, TextPrototypes, unit
from ufo_jax.tasks import Classification

# Entailment runs on this many labels of each text, whatever the number of labels.
SHORTLIST = 5
MULTI_LABEL_SHORTLIST = 12
ENTAILMENT_PRIOR = Prior(0.3, 0.6)
_MULTI_LABEL_ENTAILMENT_PRIOR = Prior(0.5, 0.4)
_OFFSET_PRIOR = Prior(1.0, 1.5)  # Of exp(offset).


def similarity_prior(labels: int) -> Prior:
    """Two labels point opposite ways, which doubles the gap between their similarities."""
    return Prior(18 * (1 - 1 / max(labels, 2)), 0.4)


class BlendWeights(NamedTuple):
    entailment: float
    similarity: float
    offset: float = 0.0  # Matters only with several labels a text.


@dataclasses.dataclass(frozen=True)
class Blend:
    task: Classification
    encoder: SentenceEncoder
    prototypes: TextPrototypes
    weights: BlendWeights
    worded: np.ndarray  # The labels whose hypothesis says anything.
    shortlist_size: int

    def shortlist(self, similarity: np.ndarray) -> np.ndarray:
        """The likeliest of the worded labels."""
        ranked = np.argsort(-similarity[self.worded], kind="stable")
        return np.sort(self.worded[ranked[: self.shortlist_size]])

    def spread(self, shortlist: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
        """The shortlist's log-odds → [C].

        A label off the list takes the lowest of them, and one with no wording their mean.
        """
        several = self.task.multi_label
        full = np.full(len(self.prototypes.directions), 0.0)
        if len(shortlist):
            full[:] = 0.0 if several else log_odds.mean()
            full[self.worded] = min(log_odds.min(), -3.0) if several else log_odds.min()
            full[shortlist] = log_odds
        return full


def combine(weights: Sequence[float], log_odds: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    entailment, closeness, offset = BlendWeights(*weights)
    return entailment * log_odds + closeness * similarity + offset


def name_vectors(task: Classification, encoder: SentenceEncoder) -> np.ndarray:
    """[C, D], zero for a label whose name means nothing."""
    vectors = np.array([embedding.vector for embedding in encoder.embed(task.hypotheses)])
    return unit(vectors) * np.array(task.meaningful)[:, None]


def zero_shot_blend(task: Classification, encoder: SentenceEncoder) -> Blend:
    """With no examples, each label's hypothesis is its prototype."""
    names = name_vectors(task, encoder)
    means = ClassMeans(names[:0], np.zeros((0, len(names)), np.float32), names)
    weights, size = (
        BlendWeights(ENTAILMENT_PRIOR.median, similarity_prior(len(names)).median),
        SHORTLIST,
    )
    if task.multi_label:  # Similarity ranks labels, but only examples can say where to cut.
        weights, size = BlendWeights(1.0, 0.0), MULTI_LABEL_SHORTLIST
    return Blend(task, encoder, means.prototypes(), weights, np.flatnonzero(task.meaningful), size)


def fit_weights(
    log_odds: np.ndarray, similarity: np.ndarray, right: np.ndarray, multi_label: bool
) -> BlendWeights:
    """From held-out scores and the right labels, all [N, C]."""

    def evidence(entailment: float, closeness: float, odds: float = 1.0) -> float:
        logits = combine((entailment, closeness, np.log(odds)), log_odds, similarity)
        return log_likelihood(logits, right, multi_label)

    priors = [
        _MULTI_LABEL_ENTAILMENT_PRIOR if multi_label else ENTAILMENT_PRIOR,
        similarity_prior(right.shape[1]),
        *([_OFFSET_PRIOR] if multi_label else []),
    ]
    entailment, closeness, *odds = posterior_weights(priors, evidence)
    return BlendWeights(entailment, closeness, float(np.log(odds[0])) if odds else 0.0)
