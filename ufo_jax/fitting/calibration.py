"""The one rule for how far to trust each term, judged from the examples alone.

The logits are linear in all that is sought: each term's weight, and a probe's own weights. Each
has a Gaussian prior, which is what few examples fall back on. How sure the terms deserve to be,
and how much a probe may add, differ from task to task. So a grid of those two scales is solved,
and the solutions are averaged by how probable each made the labels.

Axes: N examples, A answers of one, R rows (one for each answer of each example), F features.
"""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufo_jax.fitting import laplace
from ufo_jax.fitting.laplace import Gaussian, Rows
from ufo_jax.inference.arithmetic import log_softmax
from ufo_jax.inference.terms.base import Term

# Chosen once, on the suite's dev rows, for all tasks and models. Each is a scale with its prior.
_SHARPNESS = {0.5: 1.0, 1.0: 1.0, 2.0: 1.0}  # Multiplies the terms' weights.
_WIDTHS = {0.5: 4, 1.0: 8, 2.0: 6, 4.0: 3, 8.0: 1, 16.0: 0.3}  # Multiplies a probe's spread.
_BIAS_SPREAD = 0.7
# Of each of two models' logits. At 0.5 they would know the same things, and at 1 nothing alike.
_POOLED = 0.6


class Prior(NamedTuple):
    mean: float
    spread: float


class Scores(NamedTuple):
    """A term whose weight is sought. Its logits are those of the examples as if held out."""

    term: Term
    held_out: Sequence[np.ndarray] | np.ndarray  # [A] for each example
    prior: Prior


class Linear(NamedTuple):
    """A term that is linear in weights of its own, which are sought. Features end in a 1, the bias.

    Attributes:
        build: from the shared weights [F] and the answers' own [A, F] to the term. Either is None
            if the term has no features for it.
        shared: for each example [A, F], read by weights that all answers share.
        own: [N, F], read by each answer's own weights, where all items have the same answers.
        spreads: of the prior, on those two kinds of weight.
        ordered: whether the answers are a scale, on which neighbours have like weights.
    """

    build: Callable[[Any, Any], Term]
    shared: Sequence[np.ndarray] | None
    own: np.ndarray | None
    spreads: tuple[float, float] = (1.0, 1.0)
    ordered: bool = False

    def kinship(self, answers: int) -> np.ndarray:
        """[A, A], the prior correlation of the answers' own weights, apart from their biases."""
        places = np.arange(answers)
        return np.exp(-((places[:, None] - places) ** 2) / 2) if self.ordered else np.eye(answers)


Candidates = Mapping[str, Scores | Linear]


class Calibrated(NamedTuple):
    terms: dict[str, Term]
    weights: dict[str, float]
    held_out: list[np.ndarray]  # Each example's logits, from a solution without its fold


def folds_of(groups: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """Each example's fold. Copies of one example have the same place, and share a fold.

    A fold leaves out a share of every group. Leaving out one example alone would weaken only the
    right class, and make the model look worse than it is.
    """
    folds = np.zeros(len(groups), int)
    for group in np.unique(groups):
        _, ranks = np.unique(places[groups == group], return_inverse=True)
        folds[groups == group] = ranks % count
    return folds


def calibrate(
    candidates: Candidates,
    right: Sequence[np.ndarray] | np.ndarray,
    multi_label: bool,
    *,
    counted: np.ndarray | None = None,
    folds: np.ndarray | None = None,
    trained: Candidates | None = None,
) -> Calibrated:
    """The terms, each with its weight.

    Args:
        right: each example's right answers.
        counted: [A], where all items have the same answers: those of which the examples tell.
        folds: if given, each is also answered by a solution without it.
        trained: the same terms under a model that was fine-tuned on the examples. The solution is
            then for those. That model is overconfident on them, so it has no say in the scales,
            and its probe is brought to the spread that the probe had before.
    """
    unseen = _Problem(candidates, right, multi_label, counted)
    grid, evidence, duals = unseen.solve_grid()
    shares, solved = np.exp(log_softmax(evidence)), unseen
    sharpness, width = grid.T
    on_features = shares * width**2 @ duals
    if trained:
        solved = _Problem(trained, right, multi_label, counted)
        duals = np.array([solved.solve(*scales) for scales in grid])
        before, on_features = unseen.probe_spread(on_features), shares * width**2 @ duals
        on_features *= before / (solved.probe_spread(on_features) or 1)
    terms, weights = solved.terms(
        shares @ sharpness, shares * sharpness**2 @ duals, on_features, shares @ duals
    )
    usual = np.exp(shares @ np.log(grid))
    return Calibrated(terms, weights, [] if folds is None else unseen.held_out(folds, *usual))


def pooled(first: Calibrated, second: Calibrated) -> Calibrated:
    """Two models' solutions, which have no term in common, as one.

    Solved together, the probe that fits the few examples more easily would silence the other.
    """
    weights = {name: _POOLED * one for name, one in (first.weights | second.weights).items()}
    both = zip(first.held_out, second.held_out, strict=True)
    return Calibrated(first.terms | second.terms, weights, [_POOLED * (a + b) for a, b in both])


def log_evidence(candidates: Candidates, right: np.ndarray, multi_label: bool) -> float:
    """How probable the terms made the labels, up to a constant."""
    return float(np.logaddexp.reduce(_Problem(candidates, right, multi_label).solve_grid()[1]))


@dataclasses.dataclass
class _Problem:
    """The examples as rows, and the Gaussian over their logits that the priors imply."""

    candidates: Candidates
    right: Sequence[np.ndarray] | np.ndarray
    multi_label: bool
    counted: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.sizes = np.array([len(one) for one in self.right])
        self.owners = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.marks = np.concatenate(self.right).astype(float)
        self.used = np.resize(True if self.counted is None else self.counted, len(self.marks))
        self.scored = {n: one for n, one in self.candidates.items() if isinstance(one, Scores)}
        self.linear = {n: one for n, one in self.candidates.items() if isinstance(one, Linear)}
        self.scores = np.stack([np.concatenate(one.held_out) for one in self.scored.values()], 1)
        self.means, self.spreads = np.array([one.prior for one in self.scored.values()], float).T
        self.on_features = sum(self._kernel(one, bias=False) for one in self.linear.values())
        self.on_bias = sum(self._kernel(one, bias=True) for one in self.linear.values())

    def _kernel(self, term: Linear, *, bias: bool) -> np.ndarray:
        columns, spreads = (np.s_[-1:], (_BIAS_SPREAD,) * 2) if bias else (np.s_[:-1], term.spreads)
        kernel = np.zeros((len(self.marks),) * 2)
        if term.shared is not None:
            shared = spreads[0] * np.concatenate(term.shared)[:, columns].astype(float)
            kernel += shared @ shared.T
        if term.own is not None:
            own = spreads[1] * term.own[:, columns].astype(float)
            kernel += np.kron(own @ own.T, (np.eye if bias else term.kinship)(self.sizes[0]))
        return kernel

    def _prior(self, sharpness: float, width: float) -> Gaussian:
        kernel = np.asarray(width**2 * self.on_features + self.on_bias) if self.linear else None
        scores = sharpness * self.scores.astype(float)
        return Gaussian(scores @ self.means, scores * self.spreads, kernel)

    def _among(self, prior: Gaussian, rows: np.ndarray) -> tuple[Rows, Gaussian]:
        kernel = (
            prior.kernel if prior.kernel is None or rows.all() else prior.kernel[np.ix_(rows, rows)]
        )
        prior, right = Gaussian(prior.mean[rows], prior.factors[rows], kernel), self.marks[rows]
        if self.multi_label:
            return Rows(right, None), prior
        sizes = np.unique(self.owners[rows], return_counts=True)[1]
        return Rows(right / Rows(right, sizes).within(right), sizes), prior

    def _dual(self, prior: Gaussian, rows: np.ndarray) -> np.ndarray:
        dual = np.zeros(len(rows))
        if rows.any():
            dual[rows] = laplace.most_probable(*self._among(prior, rows))
        return dual

    def solve(self, sharpness: float, width: float) -> np.ndarray:
        return self._dual(self._prior(sharpness, width), self.used)

    def solve_grid(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scales [G, 2], the log-posterior of each [G], and its solution [G, R]."""
        widths = _WIDTHS if self.linear else {1.0: 1.0}
        grid, evidence, duals = list(itertools.product(_SHARPNESS, widths)), [], []
        for sharpness, width in grid:
            prior = self._prior(sharpness, width)
            duals.append(dual := self._dual(prior, self.used))
            evidence.append(np.log(_SHARPNESS[sharpness] * widths[width]))
            if self.used.any():
                evidence[-1] += laplace.log_evidence(
                    *self._among(prior, self.used), dual[self.used]
                )
        return np.array(grid), np.array(evidence), np.array(duals)

    def probe_spread(self, on_features: np.ndarray) -> float:
        """How far the probes' features move the examples' logits."""
        logits = np.dot(self.on_features, on_features)
        if not self.multi_label:  # A softmax ignores what an example's answers have in common.
            logits -= Rows(self.marks, self.sizes).within(logits) / self.sizes[self.owners]
        return float(np.linalg.norm(logits))

    def held_out(self, folds: np.ndarray, sharpness: float, width: float) -> list[np.ndarray]:
        prior, logits = self._prior(sharpness, width), np.zeros(len(self.marks))
        for fold in np.unique(folds):
            held = folds[self.owners] == fold
            rows = self.used & ~held
            if self.counted is not None and not self.multi_label:
                # A class whose examples are all in this fold is not to be learnt as never right.
                taught = (self.marks * rows).reshape(len(folds), -1).any(0)
                rows &= np.resize(taught, len(rows))
            logits[held] = (prior.mean + prior.times(self._dual(prior, rows)))[held]
        return np.split(logits, np.cumsum(self.sizes)[:-1])

    def terms(
        self, sharpness: float, on_scores: np.ndarray, on_features: np.ndarray, on_bias: np.ndarray
    ) -> tuple[dict[str, Term], dict[str, float]]:
        """From the solutions' mean, under each part of the covariance."""

        def weights_of(features: np.ndarray, spread: float) -> np.ndarray:
            most, last = (dual.reshape(len(features), -1).T for dual in (on_features, on_bias))
            parts = [spread**2 * most @ features[:, :-1], _BIAS_SPREAD**2 * last @ features[:, -1:]]
            return np.hstack(parts, dtype=np.float32)

        found = sharpness * self.means + self.spreads**2 * (on_scores @ self.scores)
        weights = dict(zip(self.scored, found.tolist(), strict=True))
        terms = {name: one.term for name, one in self.scored.items()}
        for name, term in self.linear.items():
            shared = None if term.shared is None else np.concatenate(term.shared)
            on_shared = None if shared is None else weights_of(shared, term.spreads[0])
            own = None if term.own is None else weights_of(term.own, term.spreads[1])
            if own is not None:
                own[:, :-1] = term.kinship(len(own)) @ own[:, :-1]
            terms[name] = term.build(None if on_shared is None else on_shared[0], own)
        return terms, weights | dict.fromkeys(self.linear, 1.0)
