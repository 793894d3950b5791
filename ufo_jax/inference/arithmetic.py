"""Small functions of arrays that several parts share."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    # With hundreds of labels, np.logaddexp.reduce would be most of a fit's time.
    shifted = logits - logits.max(-1, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def probabilities(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    """A softmax over the last axis or, where each answer stands alone, a sigmoid."""
    return np.exp(-np.logaddexp(0, -logits) if multi_label else log_softmax(logits))
