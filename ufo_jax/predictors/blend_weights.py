"""The weight of each of classification's two opinions. Axes: N examples, C labels."""

from typing import NamedTuple

import numpy as np

from ufo_jax.predictors.calibration import Prior, log_likelihood, posterior_weights
from ufo_jax.predictors.text_prototypes import Scaling
from ufo_jax.runtime.progress import progress_bar

# Beliefs about each weight before any example is seen, chosen on cuts of training sets.
ENTAILMENT_PRIOR = Prior(0.3, 0.6)
_MULTI_LABEL_ENTAILMENT_PRIOR = Prior(0.5, 0.4)
OFFSET_PRIOR = Prior(1.0, 1.5)  # Of exp(offset).


def similarity_prior(labels: int) -> Prior:
    """Two labels point opposite ways, which doubles the gap between their similarities."""
    return Prior(18 * (1 - 1 / max(labels, 2)), 0.4)


class BlendWeights(NamedTuple):
    entailment: float
    similarity: float
    offset: float = 0.0  # Matters only with several labels a text.

    def logits(self, log_odds: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        return self.entailment * log_odds + self.similarity * similarity + self.offset


def fit_weights(
    log_odds: np.ndarray,
    similarity: np.ndarray,
    right: np.ndarray,
    multi_label: bool,
    progress: str | None = None,
) -> BlendWeights:
    """From held-out scores and the right labels, all [N, C]. `progress` names a progress bar."""

    def weights(entailment: float, closeness: float, odds: float = 1.0) -> BlendWeights:
        return BlendWeights(entailment, closeness, float(np.log(odds)))

    def evidence(*values: float) -> float:
        bar.update()
        return log_likelihood(weights(*values).logits(log_odds, similarity), right, multi_label)

    priors = [
        _MULTI_LABEL_ENTAILMENT_PRIOR if multi_label else ENTAILMENT_PRIOR,
        similarity_prior(right.shape[1]),
        *([OFFSET_PRIOR] if multi_label else []),
    ]
    with progress_bar(progress, total=0) as bar:  # It counts the weights tried.
        return weights(*posterior_weights(priors, evidence))


def fit_scaling(similarity: np.ndarray, right: np.ndarray, multi_label: bool) -> Scaling:
    """The same for similarity alone."""

    def scaling(scale: float, odds: float = 1.0) -> Scaling:
        return Scaling(scale, float(np.log(odds)))

    def evidence(*values: float) -> float:
        return log_likelihood(scaling(*values).logits(similarity), right, multi_label)

    priors = [similarity_prior(right.shape[1]), *([OFFSET_PRIOR] if multi_label else [])]
    return scaling(*posterior_weights(priors, evidence))
