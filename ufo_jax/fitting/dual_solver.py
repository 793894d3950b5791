"""L-BFGS for a linear model with a Gaussian prior, whose weights are a sum over its rows.

A step takes one product with the prior's covariance, and it serves several problems at once, such
as the folds of one fit. SciPy's solver can do neither, and is several times slower here.

Axes: P problems, W rows, T logits of a row.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from ufo_jax import pausing

_MOST_STEPS = 40
_MEMORY = 6
_TOLERANCE = 4e-3  # Of the loss. A closer solve gained nothing on dev rows.
_MOST_RETREATS = 12
_MOST_FOR_GRAM = 6000  # Rows. With more, their products are dearer than the features' own.

Covariance = Callable[[np.ndarray], np.ndarray]  # [P, W, T] → [P, W, T]
Loss = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # Logits → [P], and its gradient


def minimise(
    loss: Loss, covariance: Covariance, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows' coefficients and the logits, both [P, W, T]. `start` is the prior's mean of those.

    Each vector of weights is held as a pair: its coefficients, and the logits that they add.
    """

    def with_prior(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, errors = loss(start + point[1])
        return value + _dot(point, point).ravel() / 2, errors.astype(np.float32) + point[0]

    point = np.zeros((2, *start.shape), np.float32)
    value, slope = with_prior(point)
    gradient = np.stack([slope, covariance(slope)])
    history: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        pausing.pause()
        step = -_scaled(gradient, history)
        for _ in range(_MOST_RETREATS):
            lower, slope = with_prior(point + step)
            if not (worse := ~(lower <= value + 1e-6 * np.abs(value))).any():
                break
            step[:, worse] /= 3
        point += step
        if history and (value - lower <= _TOLERANCE * np.abs(lower)).all():
            break
        earlier, value, gradient = gradient, lower, np.stack([slope, covariance(slope)])
        curvature = _dot(step, change := gradient - earlier)
        history.append((step, change, (curvature > 1e-12) / np.maximum(curvature, 1e-12)))
    return point[0], start + point[1]


def covariance_of(features: np.ndarray, among: np.ndarray) -> Covariance:
    """Of the logits, where `among` [T, T] is that of a feature's weights."""
    gram = features @ features.T if len(features) <= _MOST_FOR_GRAM else None
    among = among.astype(np.float32)

    def times(vectors: np.ndarray) -> np.ndarray:
        rows = (vectors @ among).transpose(0, 2, 1).reshape(-1, len(features))
        found = rows @ features @ features.T if gram is None else rows @ gram
        return found.reshape(len(vectors), -1, len(features)).transpose(0, 2, 1)

    return times


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("pwt,pwt->p", first[0], second[1])[:, None, None]


def _scaled(
    gradient: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> np.ndarray:
    """The gradient times the inverse Hessian, by the two-loop recursion."""
    if not history:
        return gradient / np.maximum(np.abs(gradient[1]).max((1, 2), keepdims=True) / 4, 1)
    found, shares = gradient.copy(), []
    for step, change, inverse in reversed(history):
        shares.append(inverse * _dot(step, found))
        found -= shares[-1] * change
    _, change, inverse = history[-1]
    found /= np.maximum(inverse * _dot(change, change), 1)
    for (step, change, inverse), share in zip(history, reversed(shares), strict=True):
        found += (share - inverse * _dot(change, found)) * step
    return found
