"""The most probable logits under a Gaussian prior, and how probable that made the labels.

A row is one answer of one example, and a softmax runs over each example's rows. This is Laplace's
method for a Gaussian process (Rasmussen and Williams 2006, chapter 3).

Axes: R rows, K directions of the prior's low-rank part.
"""

from typing import NamedTuple

import numpy as np

_MOST_NEWTON_STEPS = 50
_CONVERGED = 1e-9


class Rows(NamedTuple):
    """Without `sizes`, each row stands alone under a sigmoid."""

    right: np.ndarray  # [R], which sums to 1 over an example's softmax
    sizes: np.ndarray | None

    def within(self, values: np.ndarray, reduce: np.ufunc = np.add) -> np.ndarray:
        """[R, ...] → the same, each row holding its example's total."""
        assert self.sizes is not None
        totals = reduce.reduceat(values, np.cumsum(self.sizes) - self.sizes)
        return np.repeat(totals, self.sizes, 0)

    def log_probs(self, logits: np.ndarray) -> np.ndarray:
        if self.sizes is None:
            return -np.logaddexp(0, -logits)
        shifted = logits - self.within(logits, np.maximum)
        return shifted - np.log(self.within(np.exp(shifted)))

    def log_likelihood(self, logits: np.ndarray) -> float:
        wrong = (1 - self.right) @ self.log_probs(-logits) if self.sizes is None else 0
        return float(self.right @ self.log_probs(logits) + wrong)


class Gaussian(NamedTuple):
    """Its covariance is `factors` · `factors`ᵀ + `kernel`. Without a kernel, R may be large."""

    mean: np.ndarray  # [R]
    factors: np.ndarray  # [R, K]
    kernel: np.ndarray | None = None  # [R, R]

    def times(self, vector: np.ndarray) -> np.ndarray:
        low_rank = self.factors @ (self.factors.T @ vector)
        return low_rank if self.kernel is None else low_rank + self.kernel @ vector


class _Curvature:
    """Products with S, where S Sᵀ is the Hessian of the loss: diag(p) − p pᵀ in each example."""

    def __init__(self, rows: Rows, logits: np.ndarray) -> None:
        self._rows, self.probabilities = rows, np.exp(rows.log_probs(logits))
        alone = 1 - self.probabilities if rows.sizes is None else 1
        self._root = np.sqrt(self.probabilities * alone)

    def left(self, vector: np.ndarray) -> np.ndarray:
        """S · [R]."""
        scaled = self._root * vector
        if self._rows.sizes is None:
            return scaled
        return scaled - self.probabilities * self._rows.within(scaled)

    def right(self, values: np.ndarray) -> np.ndarray:
        """Sᵀ · [R] or [R, ...]."""
        if self._rows.sizes is not None:
            values = values - self._rows.within((values.T * self.probabilities).T)
        return (values.T * self._root).T


def most_probable(rows: Rows, prior: Gaussian) -> np.ndarray:
    """The α for which the logits are mean + covariance · α, by Newton's method."""
    dual = np.zeros(len(prior.mean))
    for _ in range(_MOST_NEWTON_STEPS):
        curvature = _Curvature(rows, prior.mean + prior.times(dual))
        step = _newton_step(prior, curvature, rows.right - curvature.probabilities - dual)
        before = _log_posterior(rows, prior, dual)
        while (gain := _log_posterior(rows, prior, dual + step) - before) < -_CONVERGED:
            step /= 2
        dual += step
        if gain < _CONVERGED * len(dual):
            break
    return dual


def log_evidence(rows: Rows, prior: Gaussian, dual: np.ndarray) -> float:
    """Of the labels under the prior, given its most probable `dual`."""
    curvature = _Curvature(rows, prior.mean + prior.times(dual))
    factors = curvature.right(prior.factors)
    if prior.kernel is None:
        inner = factors.T @ factors
    else:
        inner = factors @ factors.T + curvature.right(curvature.right(prior.kernel).T)
    inner[np.diag_indices_from(inner)] += 1
    half_log_determinant = np.log(np.diag(np.linalg.cholesky(inner))).sum()
    return _log_posterior(rows, prior, dual) - float(half_log_determinant)


def _log_posterior(rows: Rows, prior: Gaussian, dual: np.ndarray) -> float:
    offsets = prior.times(dual)
    return rows.log_likelihood(prior.mean + offsets) - float(dual @ offsets) / 2


def _newton_step(prior: Gaussian, curvature: _Curvature, slope: np.ndarray) -> np.ndarray:
    """(I + S Sᵀ K)⁻¹ slope, by conjugate gradients on its symmetric form."""
    from scipy.sparse.linalg import LinearOperator, cg  # Predicting needs none of scipy.

    system = LinearOperator(
        (len(slope),) * 2,
        lambda x: x + curvature.right(prior.times(curvature.left(x))),
        dtype=float,
    )
    solved, _ = cg(system, curvature.right(prior.times(slope)), rtol=1e-6)
    return slope - curvature.left(solved)
