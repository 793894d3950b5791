"""Fitted terms → a model's terms and weights, with the NLI model's and without.

Axes: N examples, A answers of one.
"""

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
    of_texts: Terms,
    of_pairs: Terms,
    sample: Sequence[int],
    config: FitConfig,
) -> Blend:
    """`of_texts` were fitted on every example, and `of_pairs` on the `sample`."""
    if not (config.calibrates and (of_texts or of_pairs)):  # It answers as in the paper.
        own = {name: fitted.term for name, fitted in of_texts.items() if name in base.terms}
        return Blend({**base.terms, **own}, base.weights, base.shortlist)
    if config.fast and TUNED_PROTOTYPES in of_texts:  # It has time for one encoder.
        of_texts = {TUNED_PROTOTYPES: of_texts[TUNED_PROTOTYPES]}
    unseen = np.array([not row.memorised for row in examples])
    mix = class_mix(labels.take(np.array([not row.suggested for row in examples])))
    # A classification's labels are saved with it, and may be thousands.
    names = list(map(str, examples[0].features.answers)) if labels.fixed and not of_texts else []
    terms = {name: fitted.term for name, fitted in {**of_texts, **of_pairs}.items()}
    logits = np.zeros(labels.right.shape, np.float32)

    def weights_of(fitted: Terms, rows: np.ndarray, bias: str) -> Weights:
        found = weigh(fitted, labels.take(rows), mix)
        logits[rows] = found.held_out
        terms[bias] = Constant(found.bias if labels.fixed else found.bias[:1], names)
        return found.weights | {bias: 1.0}

    reviewed = np.arange(len(examples)) if of_texts else np.array(sample)
    reviewed = reviewed[
        np.argsort(random_keys((row.key for row in examples), config.seed)[reviewed], kind="stable")
    ]
    reviewed = reviewed[unseen[reviewed]][:_MOST_WEIGHED]
    weights: Weights = {}
    if of_texts:
        weights = weights_of(_at(of_texts, reviewed), reviewed, TEXT_BIAS)
    shortlist = None if config.fast else base.shortlist and base.shortlist._replace(weights=weights)
    if of_pairs:
        rows, places = np.array(sample)[unseen[sample]], np.flatnonzero(unseen[sample])
        weights = weights_of(_at(of_texts, rows) | _at(of_pairs, places), rows, BIAS)
    if (unbounded := _unbounded(base, labels, bool(of_pairs))).any():
        weights = {name: np.where(unbounded, name == ENTAILMENT, weights[name]) for name in weights}
        logits[:, unbounded], mix = 1, np.where(unbounded, 0.5, mix)
    reviewed_rows = [logits[n, : len(examples[n].right)] for n in reviewed]
    held_out = HeldOut([examples[n] for n in reviewed], labels.folds[reviewed], reviewed_rows)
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
