"""The one fit, for every task: encode once, solve each term on the arrays, and weigh the terms."""

import dataclasses
from collections.abc import Collection
from typing import NamedTuple

from ufo_jax.fitting import reading, span_review
from ufo_jax.fitting.blending import blend
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.encoder_tuning import train_embedder, trains_embedder
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.extraction import read_words
from ufo_jax.fitting.fitters import FittedTerm, fit_terms
from ufo_jax.fitting.probe import PAIR_FITTERS
from ufo_jax.fitting.prototypes import TEXT_FITTERS, PseudoLabels, fit_familiarity
from ufo_jax.fitting.review import HeldOut, review
from ufo_jax.fitting.start import open_base
from ufo_jax.fitting.stored import stored_model, stored_scorer
from ufo_jax.fitting.supervision import Example, as_stored, examples_of, labels_of
from ufo_jax.fitting.tagger import fit_tagger
from ufo_jax.fitting.tuning import checked_tuning, fine_tune, is_tuned
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.terms.prototypes import PROTOTYPES, TUNED_PROTOTYPES
from ufo_jax.inference.terms.tagger import TAGGER
from ufo_jax.store.features import FeatureStore
from ufo_jax.tasks import Task

_WIDEST_GAP = 8.0  # Few gaps in entailment's log-odds are wider.


class Fit(NamedTuple):
    model: FittedModel
    held_out: HeldOut | None = None


def fit(
    task: Task,
    labelled: LabelledItems,
    config: FitConfig,
    store: FeatureStore | None = None,
    previous: FittedModel | None = None,
    *,
    suggested: Collection[int] = (),
    pseudo_labels: PseudoLabels | None = None,
) -> Fit:
    """Adapt a base model to the examples. Called again with the same `store`, it is a quick refit.

    >>> task, labelled = prepare(Classification(), ["Charged twice.", "Late."], ["pay", "post"])
    >>> model = fit(task, labelled, FitConfig(model="small")).model

    Args:
        task: with its labels, as `examples.prepare` gives it.
        store: the networks read only what it lacks.
        previous: a fit on some of these examples, whose template and trained layers are kept.
        suggested: the places of examples that a model asked for. They teach like any other, but
            count neither in the estimate nor in the mix of classes.
    """
    store, config = store or FeatureStore(), checked_tuning(task, labelled, config, previous)
    trains = is_tuned(task, labelled, config) or trains_embedder(task, labelled, config)
    with config.sharing_frozen_layers(trains) as config:
        base = open_base(task, config, store, previous)
        examples = examples_of(base.task, labelled, previous, suggested)
        base.check_language([row.text for row in examples])
        if TAGGER in task.term_names():
            return _fit_spans(base, examples, config, store)
        return _fit_answers(base, labelled, examples, config, store, previous, pseudo_labels)


def _fit_answers(
    base: FittedModel,
    labelled: LabelledItems,
    examples: list[Example],
    config: FitConfig,
    store: FeatureStore,
    previous: FittedModel | None,
    pseudo_labels: PseudoLabels | None,
) -> Fit:
    task, shortlist, familiarity = base.task, base.shortlist, None
    labels = labels_of(task, examples, config.seed)

    # The sentence encoder is cheap, so its terms learn from every example.
    embedder, of_texts = base.embedder, {}
    if embedder:
        embedder, examples = train_embedder(base, labelled, examples, config, store, previous)
        texts = reading.read_texts(task, embedder, [row.text for row in examples], config, store)
        texts = texts._replace(pseudo_labels=pseudo_labels)
        of_texts = fit_terms(TEXT_FITTERS, task, texts, labels)
        familiarity = fit_familiarity(texts, labels, of_texts[PROTOTYPES])
    ask = reading.asker(examples, shortlist, of_texts)

    # The NLI model makes a pass for each answer, so its terms may read a sample.
    scorer = None if config.fast else fine_tune(base, labelled, ask, config, previous)
    sample = reading.pair_sample(base, examples, labels, config) if scorer else []
    of_pairs: dict[str, FittedTerm] = {}
    if scorer and len(sample):
        shortlist = shortlist and shortlist._replace(
            widest_gap=_WIDEST_GAP * (not task.multi_label)
        )
        asked, reader = [ask(n) for n in sample], dataclasses.replace(base, shortlist=shortlist)
        pairs = reading.read_pairs(reader, asked, config, store)
        of_pairs = fit_terms(PAIR_FITTERS, task, pairs, labels.take(sample))
        if scorer.encoder.traits.tuned:
            # It has memorised its examples, so its terms take the weights that the frozen earn.
            pairs = reading.read_pairs(reader, asked, config, store, scorer)
            for name, tuned in fit_terms(PAIR_FITTERS, task, pairs, labels.take(sample)).items():
                of_pairs[name] = of_pairs[name]._replace(term=tuned.term)

    if config.fast and TUNED_PROTOTYPES in of_texts:  # It has time for one encoder.
        of_texts = {TUNED_PROTOTYPES: of_texts[TUNED_PROTOTYPES]}
    if config.calibrates and (of_texts or of_pairs):
        weighed = blend(base, examples, labels, of_texts, of_pairs, sample, config)
        terms, weights, text_weights, mix, held_out = weighed
        shortlist = shortlist and shortlist._replace(weights=text_weights)
    else:  # The trained model answers as the zero-shot one would, as in the paper.
        own = {name: fitted.term for name, fitted in of_texts.items() if name in base.terms}
        terms, weights, mix, held_out = {**base.terms, **own}, base.weights, None, None

    zero_shot = None if config.fast else stored_model(base, store)
    model = FittedModel(
        *(task, terms, weights, scorer, embedder, shortlist if scorer else None),
        teacher=base.scorer.encoder.checkpoint if base.scorer and not scorer else None,
        fitted=True,
        familiarity=familiarity,
        examples=[as_stored(task, row) for row in examples],
        review=review(task, held_out, zero_shot) if held_out and config.reviews else None,
        told_of_language=base.told_of_language,
        mix=mix,
    )
    return Fit(model, held_out)


def _fit_spans(
    base: FittedModel, examples: list[Example], config: FitConfig, store: FeatureStore
) -> Fit:
    """The same steps, where an answer is a span and so has no fixed place among others."""
    assert base.scorer
    task, scorer = base.task, stored_scorer(base.scorer, store)
    words = read_words(task, scorer, examples, config.seed)
    tagger, held_out = fit_tagger(words, len(task.answers(None)), config.seed)
    terms, weights, held_out = span_review.weigh_spans(task, scorer, tagger, held_out)
    model = FittedModel(
        *(task, terms, weights, base.scorer),
        fitted=True,
        examples=[as_stored(task, row) for row in examples],
        review=span_review.review(held_out, task.answers(None)) if held_out else None,
        told_of_language=base.told_of_language,
    )
    return Fit(model)
