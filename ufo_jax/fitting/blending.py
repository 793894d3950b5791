"""Fitted terms → a model's terms and weights, with the NLI model's terms and without."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.fitters import FittedTerm, Labels
from ufo_jax.fitting.review import HeldOut
from ufo_jax.fitting.supervision import Example, random_keys
from ufo_jax.fitting.weighing import class_mix, weigh
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.shortlist import Shortlist
from ufo_jax.inference.terms.base import Term, Weights
from ufo_jax.inference.terms.constant import BIAS, TEXT_BIAS, Constant
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.prototypes import TUNED_PROTOTYPES
from ufo_jax.tasks.labels import listing

Terms = Mapping[str, FittedTerm]
_MOST_WEIGHED = 2000  # More rows would add time, and nothing to a handful of weights.


class Blend(NamedTuple):
    terms: Mapping[str, Term]
    weights: Weights
    shortlist: Shortlist | None  # With the weights for a text that entailment does not read
    mix: np.ndarray | None = None  # The classes' shares that the logits expect
    held_out: HeldOut | None = None


def blend(
    base: FittedModel,
    examples: Sequence[Example],
    labels: Labels,
    text_terms: Terms,
    pair_terms: Terms,
    sample: Sequence[int],
    config: FitConfig,
) -> Blend:
    """`text_terms` were fitted on every example, and `pair_terms` on the `sample`."""
    if not (config.calibrates and (text_terms or pair_terms)):  # It answers as in the paper.
        own = {name: fitted.term for name, fitted in text_terms.items() if name in base.terms}
        return Blend({**base.terms, **own}, base.weights, base.shortlist)
    typical = np.array([not row.suggested for row in examples])
    mix = class_mix(labels.take(typical) if typical.any() else labels)
    shuffled = np.argsort(random_keys((row.key for row in examples), config.seed), kind="stable")
    unseen = np.array([not row.memorised for row in examples])
    logits: dict[int, np.ndarray] = {}  # Each example's, by the fullest weighing that held it out
    # A classification's labels are saved with it, and may be thousands.
    names = [str(name) for name in examples[0].features.answers if labels.fixed and not text_terms]
    terms: dict[str, Term] = {}

    def weights_of(fitted: Terms, rows: np.ndarray, bias: str) -> Weights:
        # Rows that were asked for lie where the model is unsure, and make every term look useless.
        found = weigh(fitted, labels.take(rows), mix, typical[rows] | ~typical[rows].any())
        logits.update(zip(rows.tolist(), found.held_out, strict=True))
        terms.update({name: term.term for name, term in fitted.items()})
        terms[bias] = Constant(found.bias if labels.fixed else found.bias[:1], names)
        return found.weights | {bias: 1.0}

    shortlist, reviewed = None, shuffled[:_MOST_WEIGHED]
    if tuned := text_terms.get(TUNED_PROTOTYPES):
        # Only the frozen terms can doubt the examples that it has memorised.
        frozen = {name: term for name, term in text_terms.items() if term is not tuned}
        weights_of(_at(frozen, reviewed), reviewed, TEXT_BIAS)
        if config.fast:  # It has time for one encoder.
            text_terms, terms = {TUNED_PROTOTYPES: tuned}, {}
    if text_terms:
        rows = shuffled[unseen[shuffled]][:_MOST_WEIGHED]
        weights = weights_of(_at(text_terms, rows), rows, TEXT_BIAS)
        if base.shortlist and not config.fast:
            shortlist = base.shortlist._replace(weights=weights)
    else:  # The sample is balanced, so only its part that is a random draw may give the estimate.
        usable = shuffled[labels.right[shuffled].any(1) | labels.multi_label]
        drawn = usable[np.logical_and.accumulate(np.isin(usable, sample))]
        reviewed = (drawn if len(drawn) else np.array(sample))[:_MOST_WEIGHED]
    if pair_terms:
        rows, places = np.array(sample)[unseen[sample]], np.flatnonzero(unseen[sample])
        weights = weights_of(_at(text_terms, rows) | _at(pair_terms, places), rows, BIAS)
    if (unbounded := _unbounded(base, labels, bool(pair_terms))).any():
        weights = {name: np.where(unbounded, name == ENTAILMENT, weights[name]) for name in weights}
        mix = np.where(unbounded, 0.5, mix)
    shown = [np.where(unbounded, 1, logits[n])[labels.offered[n]] for n in reviewed]
    held_out = HeldOut([examples[n] for n in reviewed], labels.folds[reviewed], shown)
    return Blend(terms, weights, shortlist, mix if labels.fixed else None, held_out)


def _at(terms: Terms, rows: np.ndarray) -> dict[str, FittedTerm]:
    return {name: term._replace(held_out=term.held_out[rows]) for name, term in terms.items()}


def _unbounded(base: FittedModel, labels: Labels, asks_entailment: bool) -> np.ndarray:
    """Nothing says where a label that every example has ends, so entailment alone answers it."""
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
