"""The rule for how far to trust the examples: a grid of hyperparameters, each by its evidence.

A row is one answer of one example. Its logit is s × the model's score + g, where g is a
Gaussian process whose covariance is a² × the features' overlap, plus a bias. Each (s, a) gives a
most probable g, and the Laplace estimate of the labels' probability (Rasmussen and Williams
2006, chapter 3). The result is their average under those probabilities.
"""

import itertools
from typing import NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
import scipy.special

# Chosen on dev data, for all tasks and models at once. An NLI model is overconfident on other
# data, so s is below 1. The ratio a / s runs from mending close calls to overruling the model.
SCALES = (0.25, 0.5)
RATIOS = (8, 16, 32)
_MOST_NEWTON_STEPS = 50
_CONVERGED = 1e-9


class Rows(NamedTuple):
    """N rows. A softmax runs over each example's rows, of which `sizes` gives the numbers."""

    scores: np.ndarray  # [N]
    right: np.ndarray  # [N], which sums to 1 over an example
    sizes: np.ndarray
    overlap: np.ndarray  # [N, N], of the features
    bias: np.ndarray  # [N, N], 1 where rows share a bias

    def each_against_nothing(self) -> "Rows":
        """For several labels a text: each row in a softmax of its own, before a row of zeros."""
        first = np.array([1.0, 0.0])
        return Rows(
            np.kron(self.scores, first),
            np.stack([self.right, 1 - self.right], 1).ravel(),
            np.full(len(self.right), 2),
            np.kron(self.overlap, np.diag(first)),
            np.kron(self.bias, np.diag(first)),
        )


class Solution(NamedTuple):
    """g = overlap · `on_features` + bias · `on_bias`."""

    scale: float
    on_features: np.ndarray
    on_bias: np.ndarray


def weigh(unseen: Rows, trained: Rows | None = None) -> Solution:
    """The solution for the `trained` model, if there is one.

    A model is overconfident on examples that it has trained on, so the grid is weighed on
    `unseen`, from before it met them.
    """
    scales, ratios = np.array(list(itertools.product(SCALES, RATIOS))).T
    variances = (scales * ratios) ** 2

    def at_each_point(rows: Rows) -> list[tuple[np.ndarray, float]]:
        return [
            most_probable(rows, scale * rows.scores, variance * rows.overlap + rows.bias)
            for scale, variance in zip(scales, variances, strict=True)
        ]

    fits = at_each_point(unseen)
    weights = scipy.special.softmax([evidence for _, evidence in fits])
    duals = np.array([dual for dual, _ in (at_each_point(trained) if trained else fits)])
    return Solution(float(weights @ scales), weights * variances @ duals, weights @ duals)


def most_probable(rows: Rows, mean: np.ndarray, kernel: np.ndarray) -> tuple[np.ndarray, float]:
    """The α for which g = kernel · α, by Newton's method, and the log of the evidence."""
    starts = np.cumsum(rows.sizes) - rows.sizes

    def log_probs(offsets: np.ndarray) -> np.ndarray:
        logits = mean + offsets
        return logits - np.repeat(np.logaddexp.reduceat(logits, starts), rows.sizes)

    def log_posterior(dual: np.ndarray) -> float:
        offsets = kernel @ dual
        return float(rows.right @ log_probs(offsets) - dual @ offsets / 2)

    dual = np.zeros(len(mean))
    for _ in range(_MOST_NEWTON_STEPS):
        probabilities = np.exp(log_probs(kernel @ dual))
        root = _curvature_root(probabilities, rows.sizes)
        step = _newton_step(kernel, root, rows.right - probabilities - dual)
        before = log_posterior(dual)
        while (gain := log_posterior(dual + step) - before) < -_CONVERGED:
            step /= 2
        dual += step
        if gain < _CONVERGED * len(mean):
            break
    factor = scipy.linalg.cholesky(np.eye(len(mean)) + root.T @ (root.T @ kernel).T)
    return dual, log_posterior(dual) - float(np.log(np.diag(factor)).sum())


def _curvature_root(probabilities: np.ndarray, sizes: np.ndarray) -> scipy.sparse.csr_array:
    """R, where R Rᵀ = diag(p) − p pᵀ within each example: the Hessian of its loss."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    members = scipy.sparse.csr_array((np.ones(len(owners)), (np.arange(len(owners)), owners)))
    roots = scipy.sparse.diags_array(np.sqrt(probabilities))
    return (roots - roots @ roots @ members @ members.T @ roots).tocsr()


def _newton_step(kernel: np.ndarray, root: scipy.sparse.csr_array, slope: np.ndarray) -> np.ndarray:
    """(I + R Rᵀ K)⁻¹ slope, by conjugate gradients on its symmetric form."""
    system = scipy.sparse.linalg.LinearOperator(
        kernel.shape, lambda x: x + root.T @ (kernel @ (root @ x)), dtype=float
    )
    solved, _ = scipy.sparse.linalg.cg(system, root.T @ (kernel @ slope), rtol=1e-8)
    return slope - root @ solved
