"""The tagger's weights: a linear conditional random field with a Gaussian prior.

Axes: W words, F features, C labels.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ufo_jax.inference.decoding import Candidate, Lattice
from ufo_jax.inference.span_shapes import SpanShapes, shaped_candidates
from ufo_jax.inference.terms.tagger import Tagger
from ufo_jax.text.words import Word

_FOLDS = 4
_PRIOR_WIDTH = 16
_OWN_SHARE = 0.5
_MOST_STEPS = 40
_TOLERANCE = 1e-3  # Of the loss. A closer solve gained nothing on dev rows.
_JITTER = 1e-3  # Above float32's rounding, even if every word is the same.


class Tagged(NamedTuple):
    """A run of an example's words, which no span leaves."""

    features: np.ndarray  # [W, F]
    spans: Sequence[tuple[int, int, int]]  # The first word, the stop, and the label's place
    text: int  # The same for every run of one text
    words: Sequence[Word] = ()
    suggested: bool = False


class WordFeatures(NamedTuple):
    runs: Sequence[Tagged]
    centre: np.ndarray  # Of the words' states
    spread: np.ndarray


HeldOutSpans = Sequence[tuple[Tagged, Sequence[Candidate]]]


def fit_tagger(words: WordFeatures, labels: int, seed: int) -> tuple[Tagger, HeldOutSpans]:
    """The tagger, not yet calibrated, and each run's candidates by a tagger that lacks its text."""
    from scipy.linalg import cholesky, solve_triangular  # Slow to import; other tasks need none.

    features, runs = np.concatenate([run.features for run in words.runs]), words.runs
    # The weights are a sum of the words' features, so few words are solved for in their own basis.
    few = 4 * len(features) <= 3 * features.shape[1]
    basis = features
    if few:
        jitter = _JITTER * np.eye(len(features), dtype=np.float32)
        basis = cholesky(features @ features.T + jitter, lower=True)
    sizes, folds, held_out = [len(run.features) for run in runs], _folds(runs, seed), []
    for fold in np.unique(folds) if folds.any() else ():
        others = [run for run, own in zip(runs, folds, strict=True) if own != fold]
        logits = basis @ _minimise(basis[np.repeat(folds != fold, sizes)], others, labels)
        shapes, parts = span_shapes(others, labels), np.split(logits, np.cumsum(sizes))
        held = np.flatnonzero(folds == fold).tolist()
        held_out += [(runs[n], shaped_candidates(parts[n], runs[n].words, shapes)) for n in held]
    weights = _minimise(basis, runs, labels)
    if few:
        weights = features.T @ solve_triangular(basis, weights, trans="T", lower=True)
    plain, shapes = np.array([1.0, 0.0]), span_shapes(runs, labels)
    return Tagger(words.centre, words.spread, weights, plain, 0.0, shapes), held_out


def _folds(runs: Sequence[Tagged], seed: int) -> np.ndarray:
    """Each run's. Texts are dealt out by their rarest label, so that the folds share it."""
    counts = Counter(span[2] for run in runs for span in run.spans)
    rarest = dict.fromkeys((run.text for run in runs), (np.inf, 0))
    for run in runs:
        rarest[run.text] = min([rarest[run.text], *((counts[n], n) for *_, n in run.spans)])
    order = sorted(np.random.default_rng(seed).permutation(list(rarest)), key=rarest.__getitem__)
    folds = {text: place % _FOLDS for place, text in enumerate(order)}
    return np.array([folds[run.text] for run in runs])


def span_shapes(runs: Sequence[Tagged], labels: int) -> list[SpanShapes]:
    spans = [(label, run.words[first:stop]) for run in runs for first, stop, label in run.spans]
    return [SpanShapes.of([words for own, words in spans if own == n]) for n in range(labels)]


def _minimise(features: np.ndarray, runs: Sequence[Tagged], labels: int) -> np.ndarray:
    """→ [F, 1 + 2C]. The loss is convex, so the start and the order of the runs do not matter."""
    from scipy.optimize import minimize

    tags = np.concatenate([_tags(run, labels) for run in runs])
    lengths, prior = [len(run.features) for run in runs], _prior_root(labels)
    right = np.arange(len(tags)), tags

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        white = flat.reshape(len(prior), -1).astype(np.float32)
        logits = features @ (prior @ white).T
        lattice = Lattice.of(logits, lengths)
        errors = lattice.tags
        errors[right] -= 1
        gradient = (errors @ prior).T.astype(np.float32) @ features + white
        value = lattice.log_total - logits[right].sum(dtype=float) + flat @ flat / 2
        return value, gradient.ravel().astype(float)

    options = {"maxiter": _MOST_STEPS, "maxcor": 5, "ftol": _TOLERANCE}
    start = np.zeros(len(prior) * features.shape[1])
    with threadpool_limits(1, "blas"):  # The threads of numpy's and scipy's copies slow each other.
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray((prior @ found.x.reshape(len(prior), -1)).T, np.float32)


def _tags(run: Tagged, labels: int) -> np.ndarray:
    tags = np.zeros(len(run.features), int)
    for first, stop, label in run.spans:
        tags[first], tags[first + 1 : stop] = 1 + label, 1 + labels + label
    return tags


def _prior_root(labels: int) -> np.ndarray:
    """A tag's weights are its label's, plus those of beginning or going on, plus half its own.

    So every span teaches where spans begin, and every word of one teaches its label.
    """
    places = np.array([0] + [1] * labels + [2] * labels)
    owners = np.array([-1, *range(labels), *range(labels)])
    covariance = (places[:, None] == places) + _OWN_SHARE**2 * np.diag(owners >= 0)
    covariance += (owners[:, None] == owners) & (owners >= 0)
    return np.asarray(_PRIOR_WIDTH * np.linalg.cholesky(covariance), np.float32)
