"""The fit where an answer is a part of the text, and so has no fixed place among others."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from ufo_jax.fitting import span_review
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.extraction import read_spans_of
from ufo_jax.fitting.field_finder import fit_field_finder
from ufo_jax.fitting.supervision import Example, as_stored
from ufo_jax.fitting.tagger import HeldOutSpans, fit_tagger
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.terms.base import Term, Weights
from ufo_jax.inference.terms.field_finder import FIELD_FINDER
from ufo_jax.inference.terms.tagger import TAGGER
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_scorer
from ufo_jax.tasks import Extraction, Fields, Task


class SpanFit(NamedTuple):
    model: FittedModel
    held_out: HeldOutSpans


def finds_spans(task: Task) -> bool:
    return not {TAGGER, FIELD_FINDER}.isdisjoint(task.term_names())


def fit_spans(
    base: FittedModel,
    examples: Sequence[Example],
    config: FitConfig,
    store: FeatureStore,
    *,
    entailment: bool = True,
) -> SpanFit:
    """Without `entailment`, a refit on stored features runs no network."""
    assert base.scorer and isinstance(base.task, Extraction)
    task, scorer = base.task, stored_scorer(base.scorer, store)
    taught = {label for row in examples for label in task.classes_in(row.label)}
    labels = enumerate(task.answers())
    described = [n for n, label in labels if task.wordings[n][1] and label not in taught]
    terms: dict[str, Term]
    weights: Weights
    if isinstance(task, Fields):
        finder, held_out = fit_field_finder(task, scorer, examples, config.seed)
        calibration = span_review.calibration(held_out)
        finder = dataclasses.replace(finder, calibration=calibration, described=described)
        terms, weights = {FIELD_FINDER: finder}, {FIELD_FINDER: 1}
    else:
        words = read_spans_of(task, scorer, examples, config.seed)
        tagger, held_out = fit_tagger(words, len(task.answers()), config.seed)
        tagger = dataclasses.replace(tagger, described=described)
        terms, weights, held_out = span_review.weigh_spans(
            task, scorer if entailment else None, tagger, held_out
        )
    model = FittedModel(
        *(task, terms, weights, base.scorer),
        fitted=True,
        examples=[as_stored(task, row) for row in examples],
        review=span_review.review(held_out, task.answers(None)) if held_out else None,
        told_of_language=base.told_of_language,
    )
    return SpanFit(model, held_out)
