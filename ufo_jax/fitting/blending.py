"""Fitted terms → a model's two stages: the text's own terms, and then all of them.

Axes: N examples, A answers.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.fitting.fitters import FittedTerm, Labels
from ufo_jax.fitting.review import HeldOut
from ufo_jax.fitting.supervision import Example, lots_of
from ufo_jax.fitting.weighing import class_mix, weigh
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.shortlist import Shortlist, margin
from ufo_jax.inference.terms.base import Term, Weights, weighted_sum
from ufo_jax.inference.terms.constant import BIAS, TEXT_BIAS, Constant
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.prototypes import TUNED_PROTOTYPES
from ufo_jax.tasks.labels import listing

Terms = Mapping[str, FittedTerm]
_MOST_WEIGHED = 2000  # More rows would add time, and nothing to a handful of weights.
_EVERY_TEXT = 1e9  # As a cut, since JSON has no infinity
# Chosen on the suite's dev rows.
_REACH = 0.6  # The cut, as a share of how far entailment's terms usually move a margin
_USUAL_MOVES = np.full(4, 1.2)  # They count beside the examples' own, which may be very few.


class Stage(NamedTuple):
    terms: dict[str, Term]
    weights: Weights
    logits: np.ndarray  # [N, A], held out; zero for an example that no term of the stage has read


class Blend(NamedTuple):
    terms: Mapping[str, Term]
    weights: Weights
    shortlist: Shortlist | None
    mix: np.ndarray | None = None  # The classes' shares that the logits expect
    held_out: HeldOut | None = None


class Blender:
    """Weighs terms on one set of examples."""

    def __init__(self, examples: Sequence[Example], labels: Labels) -> None:
        self._examples, self._labels = examples, labels
        typical = np.array([not row.suggested for row in examples])
        self._unseen = np.array([not row.memorised for row in examples])
        self._shuffled = np.argsort(lots_of(examples), kind="stable")
        self._mix = class_mix(labels.take(typical) if typical.any() else labels)

    def text_stage(self, terms: Terms, fast: bool) -> Stage:
        """Of the terms that read a text alone, which were fitted on every example."""
        shuffled, unseen = self._shuffled, self._unseen
        if not (tuned := terms.get(TUNED_PROTOTYPES)):
            return self._stage(terms, shuffled[:_MOST_WEIGHED], TEXT_BIAS)
        # A fast model has time for one top of the encoder.
        kept = {TUNED_PROTOTYPES: tuned} if fast else terms
        stage = self._stage(kept, shuffled[unseen[shuffled]][:_MOST_WEIGHED], TEXT_BIAS)
        # Only the frozen terms can doubt the examples that the encoder has memorised.
        frozen = self.text_stage({n: term for n, term in terms.items() if term is not tuned}, fast)
        return stage._replace(logits=np.where(unseen[:, None], stage.logits, frozen.logits))

    def blend(
        self,
        base: FittedModel,
        first: Stage | None,
        text_terms: Terms,
        pair_terms: Terms,
        sample: Sequence[int],
    ) -> Blend:
        """`pair_terms` were fitted on the `sample`. There are such terms, or a `first` stage."""
        labels, stage, cut = self._labels, first, 0.0
        unbounded = _unbounded(base, labels, bool(pair_terms))
        if pair_terms:
            read = np.array(sample)[self._unseen[sample]]
            spread = {name: _spread(term, sample, labels) for name, term in pair_terms.items()}
            stage = self._stage({**text_terms, **spread}, read, BIAS)
            if first:
                usual = _cut(first.logits[read], stage.logits[read], labels)
                cut = _EVERY_TEXT if unbounded.any() else usual
                is_close = margin(first.logits[read], labels.multi_label) < cut
                stage = _after(first, stage, read[is_close])
        assert stage
        terms, weights, logits = stage
        mix, shortlist = self._mix if labels.fixed else None, base.shortlist
        if unbounded.any():
            weights = {n: np.where(unbounded, n == ENTAILMENT, weights[n]) for n in weights}
            mix, logits = np.where(unbounded, 0.5, self._mix), np.where(unbounded, 1, logits)
        if shortlist and first:
            shortlist = shortlist._replace(weights=first.weights, cut=cut)
        reviewed = self._shuffled if first else self._drawn_at_random(sample)
        return Blend(terms, weights, shortlist, mix, self._held_out(reviewed, logits))

    def _held_out(self, rows: np.ndarray, logits: np.ndarray) -> HeldOut:
        labels, rows = self._labels, rows[:_MOST_WEIGHED]
        own = [logits[n, labels.offered[n]] for n in rows]
        return HeldOut([self._examples[n] for n in rows], labels.folds[rows], own)

    def _stage(self, fitted: Terms, rows: np.ndarray, bias_name: str) -> Stage:
        """Weighed by the examples `rows`."""
        labels = self._labels
        at_rows = {n: term._replace(held_out=term.held_out[rows]) for n, term in fitted.items()}
        # A row that was asked for by its text alone has its label as often as any other such text.
        found = weigh(at_rows, labels.take(rows), class_mix(labels))
        logits = weighted_sum(found.weights, {n: term.held_out for n, term in fitted.items()})
        logits = logits + found.bias.astype(float)
        logits[rows] = found.held_out
        # A classification's labels are saved with it, and may be thousands.
        is_named = labels.fixed and all("pairs" in term.term.reads for term in fitted.values())
        names = [str(name) for name in self._examples[0].features.answers if is_named]
        bias = Constant(found.bias if labels.fixed else found.bias[:1], names)
        terms = {name: term.term for name, term in fitted.items()}
        return Stage(terms | {bias_name: bias}, found.weights | {bias_name: 1.0}, logits)

    def _drawn_at_random(self, sample: Sequence[int]) -> np.ndarray:
        """The sample is balanced, so only its part that is a random draw may give the estimate."""
        labels, shuffled = self._labels, self._shuffled
        usable = shuffled[labels.right[shuffled].any(1) | labels.multi_label]
        drawn = usable[np.logical_and.accumulate(np.isin(usable, sample))]
        return drawn if len(drawn) else np.array(sample)


def _after(first: Stage, second: Stage, passed_on: np.ndarray) -> Stage:
    """Both stages as one model, in which the second answers only the examples `passed_on`."""
    logits = first.logits.copy()
    logits[passed_on] = second.logits[passed_on]
    return Stage(first.terms | second.terms, second.weights, logits)


def _spread(term: FittedTerm, sample: Sequence[int], labels: Labels) -> FittedTerm:
    """With a row of logits for every example, and not for the sample alone."""
    held_out = np.zeros(labels.right.shape, term.held_out.dtype)
    held_out[sample] = term.held_out
    return term._replace(held_out=held_out)


def _cut(by_text: np.ndarray, full: np.ndarray, labels: Labels) -> float:
    """The margin that entailment seldom overturns, from the examples' logits at each stage."""
    moved = full - by_text
    if not labels.multi_label:  # Between the two likeliest labels
        moved = np.ptp(np.take_along_axis(moved, np.argsort(by_text)[:, -2:], 1), axis=1)
    return _REACH * float(np.sqrt(np.mean(np.append(moved, _USUAL_MOVES) ** 2)))


def _unbounded(base: FittedModel, labels: Labels, asks_entailment: bool) -> np.ndarray:
    """[A]. Nothing says where a label of every example ends, so entailment alone answers it."""
    unbounded = np.asarray(labels.right.all(0)) & labels.multi_label & labels.fixed
    if base.shortlist:
        unbounded &= np.isin(np.arange(len(unbounded)), base.shortlist.worded)
    if unbounded.any() and not asks_entailment:
        named = listing(base.task.answers(None)[n] for n in np.flatnonzero(unbounded).tolist())
        raise InputError(
            f"every example has {named}, so a fast model cannot learn where that ends; add "
            "examples without it, or leave out --fast"
        )
    return unbounded
