"""The tagger's weights: a linear conditional random field with a Gaussian prior.

Axes: P problems (the whole fit, then its folds), W words, F features, C labels.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.fitting.dual_solver import covariance_of, minimise
from ufo_jax.inference.decoding import Candidate, Lattice
from ufo_jax.inference.span_shapes import SpanShapes, shaped_candidates
from ufo_jax.inference.terms.tagger import (
    PATTERN_FEATURES,
    PLAIN_FEATURES,
    Tagger,
    pattern_features,
)
from ufo_jax.text.patterns import Match, matches
from ufo_jax.text.words import Word

_FOLDS = 4
_PRIOR_WIDTH = 16
_OWN_SHARE = 0.5
_DAMPED_AXES = 128


class Tagged(NamedTuple):
    """A run of an example's words, which no span leaves."""

    features: np.ndarray  # [W, F]
    spans: Sequence[tuple[int, int, int]]  # The first word, the stop, and the label's place
    text: int  # The same for every run of one text
    words: Sequence[Word] = ()
    suggested: bool = False
    example: int = 0  # Its index, and that of the run's first word there
    first: int = 0


class WordFeatures(NamedTuple):
    runs: Sequence[Tagged]
    centre: np.ndarray  # Of the words' states
    spread: np.ndarray


HeldOutSpans = Sequence[tuple[Tagged, Sequence[Candidate]]]


def fit_tagger(words: WordFeatures, labels: int, seed: int) -> tuple[Tagger, HeldOutSpans]:
    """The tagger, not yet calibrated, and each run's candidates by a tagger that lacks its text."""
    runs, found = words.runs, [matches(run.words) for run in words.runs]
    sizes, learns = [len(run.features) for run in runs], learning_masks(runs, seed)
    patterns = np.vstack(list(map(pattern_features, sizes, found)))
    features = np.hstack([np.vstack([run.features for run in runs]), patterns])
    states = slice(-PATTERN_FEATURES - PLAIN_FEATURES)
    damp = _damping(features[:, states], seed)
    damp(features[:, states])
    right = np.vstack([_tags(run, labels) for run in runs])
    counted = np.repeat(learns, sizes, axis=1)
    lengths = np.broadcast_to(sizes, learns.shape)[learns]
    right = np.broadcast_to(right, (len(learns), *right.shape))[counted]

    def loss(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lattice, errors = Lattice.of(own := logits[counted], lengths), np.zeros_like(logits)
        errors[counted] = lattice.tags - right
        surprise = lattice.log_sums - (own * right).sum(1)
        return np.bincount(np.nonzero(counted)[0], surprise), errors

    among, start = _prior(labels), np.zeros((*counted.shape, 1 + 3 * labels), np.float32)
    coefficients, logits = minimise(loss, covariance_of(features, among), start)
    weights = features.T @ (coefficients[0] @ among).astype(np.float32)
    damp(weights[states].T)

    def shapes_of(mask: np.ndarray) -> list[SpanShapes]:
        return _span_shapes([(runs[n], found[n]) for n in np.flatnonzero(mask).tolist()], labels)

    held_out, ends = [], np.cumsum(sizes)
    for mask, own in zip(learns[1:], logits[1:], strict=True):
        shapes, lattice = shapes_of(mask), Lattice.of(own, sizes)
        for n in np.flatnonzero(~mask).tolist():
            part = slice(ends[n] - sizes[n], ends[n])
            read = own[part], runs[n].words, found[n]
            held_out.append((runs[n], shaped_candidates(*read, shapes, lattice.part(part))[0]))
    by_states, by_patterns = np.split(weights, [-PATTERN_FEATURES])
    plain, shapes = np.array([1.0, 0.0]), shapes_of(learns[0])
    return Tagger(words.centre, words.spread, by_states, plain, 0.0, shapes, by_patterns), held_out


def _damping(states: np.ndarray, seed: int) -> Callable[[np.ndarray], None]:
    """Shrinks rows, in place, along the main axes of `states`, which tell of topic and grammar.

    The map is symmetric, so applied to the weights it spares prediction the work.
    """
    if not (count := min(_DAMPED_AXES, *(size // 8 for size in states.shape))):
        return lambda rows: None
    sketch = np.random.default_rng(seed).standard_normal((states.shape[1], count), np.float32)
    projected = np.linalg.qr(states @ sketch)[0].T @ states
    projected = np.linalg.qr(states @ projected.T)[0].T @ states
    variances, turn = np.linalg.eigh((projected @ projected.T).astype(float))
    variances = np.maximum(variances, 1e-3 * variances[-1] + 1e-9)
    axes = (turn / np.sqrt(variances)).T.astype(np.float32) @ projected
    kept = (variances[0] / variances) ** 0.25
    total = np.einsum("wf,wf->", states, states, dtype=float) + 1e-9
    scale = float(np.sqrt(total / max(total - variances @ (1 - kept**2), total / 10)))

    def damp(rows: np.ndarray) -> None:
        rows -= (rows @ axes.T * (1 - kept).astype(np.float32)) @ axes
        rows *= scale

    return damp


def learning_masks(runs: Sequence[Tagged], seed: int) -> np.ndarray:
    """[P, runs], whether each problem learns from each run. One text alone has no folds."""
    folds = _folds(runs, seed)
    return np.array([folds != fold for fold in (-1, *(np.unique(folds) if folds.any() else ()))])


def _folds(runs: Sequence[Tagged], seed: int) -> np.ndarray:
    """Each run's. Texts are dealt out by their rarest label, so that the folds share it."""
    counts = Counter(span[2] for run in runs for span in run.spans)
    rarest = dict.fromkeys((run.text for run in runs), (np.inf, 0))
    for run in runs:
        rarest[run.text] = min([rarest[run.text], *((counts[n], n) for *_, n in run.spans)])
    order = sorted(np.random.default_rng(seed).permutation(list(rarest)), key=rarest.__getitem__)
    folds = {text: place % _FOLDS for place, text in enumerate(order)}
    return np.array([folds[run.text] for run in runs])


def _span_shapes(runs: Sequence[tuple[Tagged, Sequence[Match]]], labels: int) -> list[SpanShapes]:
    spans: list[list[Sequence[Word]]] = [[] for _ in range(labels)]
    patterns: list[set[int]] = [set() for _ in range(labels)]
    for run, found in runs:
        for first, stop, label in run.spans:
            spans[label].append(run.words[first:stop])
            patterns[label].update(m.pattern for m in found if m.first < stop and first < m.stop)
    return list(map(SpanShapes.of, spans, patterns))


def _tags(run: Tagged, labels: int) -> np.ndarray:
    """[W, 1 + 3C], with a 1 for each logit that counts."""
    tags = np.zeros((len(run.features), 1 + 3 * labels), np.float32)
    tags[:, 0] = 1
    for first, stop, label in run.spans:
        begins, goes_on, ends = 1 + label + labels * np.arange(3)
        tags[first:stop, 0] = 0
        tags[first, begins] = tags[first + 1 : stop, goes_on] = tags[stop - 1, ends] = 1
    return tags


def _prior(labels: int) -> np.ndarray:
    """A tag's weights are its label's, plus those of beginning, going on or ending, plus its own.

    So every span teaches where spans begin and end, and every word of one teaches its label.
    """
    places = np.array([0, *np.repeat([1, 2, 3], labels)])
    owners = np.array([-1, *range(labels), *range(labels), *[-1] * labels])
    covariance = (places[:, None] == places) + _OWN_SHARE**2 * np.diag(places > 0)
    covariance += (owners[:, None] == owners) & (owners >= 0)
    return _PRIOR_WIDTH**2 * covariance
