"""The field finder's weights. Where a value stands in several places, they learn which is meant.

Axes: P problems (the whole fit, then its folds), W words, C fields.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.dual_solver import covariance_of, minimise
from ufo_jax.fitting.extraction import MOST_WORDS, read_words
from ufo_jax.fitting.supervision import Example
from ufo_jax.fitting.tagger import HeldOutSpans, Tagged, learning_masks
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decoding import Candidate
from ufo_jax.inference.field_decoding import INSIDE, Contest, likeliest, word_shares
from ufo_jax.inference.field_forms import FieldForm, Sample
from ufo_jax.inference.layout import WIDTH, Layout
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.terms.field_finder import FieldFinder, field_candidates, prior_logits
from ufo_jax.tasks.fields import Fields
from ufo_jax.text.values import Document, Place

_PRIOR_WIDTHS = (4.0, 4.0, 0.4)  # To start, to end and to be inside
_SHARED = 0.3  # Of the prior's variance: all values start and end in like places.
_WITHOUT_VALUE = 0.3  # The weight of each example's copy that lacks its value
_IMPOSSIBLE = -30.0
_MOST_PLACES = 20  # Of one value
_FAIR_SHARE = 1000  # Of the words, for one long document among many


class _Marked(NamedTuple):
    example: Example
    document: Document
    layout: Layout
    places: list[list[Place] | None]  # For each field; None where its value is not in the text

    @classmethod
    def of(cls, example: Example, names: Sequence[str]) -> "_Marked":
        document, values = Document(example.text), map(example.label.get, names)
        places = [document.places(own)[:_MOST_PLACES] or None if own else [] for own in values]
        return cls(example, document, Layout(document.words), places)

    @property
    def spans(self) -> list[tuple[int, int, int]]:
        return sorted((*place, n) for n, own in enumerate(self.places) for place in own or ())


def fit_field_finder(
    task: Fields, scorer: Scorer, examples: Sequence[Example], seed: int
) -> tuple[FieldFinder, HeldOutSpans]:
    """The finder, not yet calibrated, and each document's answers by a finder that lacks it."""
    names = task.names
    marked = _within_limit(examples, names)
    if not any(row.spans for row in marked):
        raise InputError("no value is in its text; give each value as its document writes it")
    words = [row.document.words for row in marked]
    read = read_words(
        scorer, [row.example for row in marked], words, [row.spans for row in marked], seed
    )
    kept: dict[int, list[int]] = {}  # Of a very long document, some passages only are read.
    for run in read.runs:
        kept.setdefault(run.example, []).extend(range(run.first, run.first + len(run.words)))
    layouts = (
        marked[run.example].layout.features(run.first, run.first + len(run.words))
        for run in read.runs
    )
    features = np.vstack(
        [np.hstack([run.features, own]) for run, own in zip(read.runs, layouts, strict=True)]
    )
    marked, rows = [marked[n] for n in kept], list(map(np.array, kept.values()))
    ends = np.cumsum(list(map(len, rows)))
    parts = [slice(end - len(own), end) for end, own in zip(ends, rows, strict=True)]
    documents = [next(run for run in read.runs if run.example == n) for n in kept]
    learns = learning_masks(documents, seed)

    def loss(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, errors = np.zeros(len(learns)), np.zeros_like(logits)
        for row, own, part, mask in zip(marked, rows, parts, learns.T, strict=True):
            shaped = logits[mask, part].reshape(-1, len(own), 3, len(names))
            surprise, gradient = _loss(shaped, row.places, own)
            value[mask] += surprise
            errors[mask, part] = gradient.reshape(len(shaped), len(own), -1)
        return value, errors

    priors = [prior_logits(row.layout, names) for row in marked]
    start = np.concatenate([prior[own] for prior, own in zip(priors, rows, strict=True)])
    start = np.tile(start.reshape(len(start), -1), (len(learns), 1, 1))
    among = np.kron(np.diag(np.square(_PRIOR_WIDTHS)), np.eye(len(names)) + _SHARED)
    coefficients, logits = minimise(loss, covariance_of(features, among), start)
    weights = features.T @ (coefficients[0] @ among).astype(np.float32)

    held_out = []
    for mask, own_logits in zip(learns[1:], logits[1:], strict=True):
        forms = _forms([row for row, learnt in zip(marked, mask, strict=True) if learnt], names)
        for n in np.flatnonzero(~mask).tolist():
            whole = np.full(priors[n].shape, _IMPOSSIBLE)
            whole[rows[n]] = own_logits[parts[n]].reshape(-1, *whole.shape[1:])
            held_out.append(_judged(marked[n], documents[n], whole, forms))
    by_states, by_layout, plain = weights[:-WIDTH], weights[-WIDTH:], np.array([1.0, 0.0])
    finder = FieldFinder(
        read.centre, read.spread, by_states, by_layout, _forms(marked, names), plain
    )
    return finder, held_out


def _within_limit(examples: Sequence[Example], names: Sequence[str]) -> list[_Marked]:
    """Whole documents are kept, since a value's rivals teach as much as it does."""
    marked, words = list[_Marked](), 0
    for example in sorted(examples, key=lambda row: row.lot):
        if words >= MOST_WORDS:
            notices.warning("learning from %d of %d documents", len(marked), len(examples))
            break
        marked.append(_Marked.of(example, names))
        words += min(len(marked[-1].document.words), _FAIR_SHARE)
    return [row for row in marked if row.document.words]


def _loss(
    logits: np.ndarray, places: Sequence[list[Place] | None], words: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One document's [P, W, 3, C] → [P], and its gradient. `words` are those that were read.

    Examples seldom lack a value, so each also counts as lacking it, with its places ruled out.
    """
    whole, lacking = Contest.of(logits), logits.copy()
    value, right = np.zeros(len(logits)), np.zeros((2, *whole.starts.shape))
    weights = np.zeros((2, len(places)))
    for field, own in enumerate(places):
        every = np.reshape(own or (), (-1, 2)).T
        firsts, stops = np.searchsorted(words, every)
        is_whole = stops - firsts == every[1] - every[0]
        firsts, stops = firsts[is_whole], stops[is_whole]
        weights[:, field] = own == [] or len(firsts) > 0, _WITHOUT_VALUE * (len(firsts) > 0)
        if len(firsts):
            spans = whole.opening[:, firsts, field] + whole.closing[:, stops - 1, field]
            value -= np.logaddexp.reduce(spans, 1)
            right[0][:, firsts, field] = right[1][:, stops - 1, field] = probabilities(spans, False)
            for first, stop in zip(firsts, stops, strict=True):
                lacking[:, first:stop, INSIDE, field] = _IMPOSSIBLE
    edges = -right
    for contest, weight in zip((whole, Contest.of(lacking)), weights, strict=True):
        value += np.logaddexp(0, contest.log_spans[:, 0]) @ weight
        present = weight * probabilities(contest.log_spans, True)
        edges += present * np.stack([contest.starts, contest.ends])
    return value, word_shares(*edges)


def _forms(marked: Sequence[_Marked], names: Sequence[str]) -> list[FieldForm]:
    def form(field: int, name: str) -> FieldForm:
        samples = [
            Sample(
                *(row.example.label[name], row.document.written(own[0])),
                *(own[0][1] - own[0][0], row.layout.line_breaks(*own[0])),
            )
            for row in marked
            if (own := row.places[field])
        ]
        return FieldForm.of(samples, sum(row.places[field] == [] for row in marked))

    return [form(field, name) for field, name in enumerate(names)]


def _judged(
    row: _Marked, run: Tagged, logits: np.ndarray, forms: Sequence[FieldForm]
) -> tuple[Tagged, list[Candidate]]:
    """The document with one true place for each value: the one that was answered, if any was."""
    answers = likeliest(field_candidates(logits, row.layout, forms))
    true = []
    for field, own in enumerate(row.places):
        answered = [span[:2] for span in answers if span.label == field and span[:2] in (own or ())]
        true += [(*place, field) for place in (answered or own or ())[:1]]
    return run._replace(spans=true, words=row.document.words), answers
