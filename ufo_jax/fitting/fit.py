"""The one fit, for every task: encode once, solve each term on the arrays, and weigh the terms."""

import dataclasses
from collections.abc import Collection
from typing import NamedTuple

from ufo_jax.fitting.blending import Blend, Blender
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.encoder_tuning import train_embedder, trains_embedder
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.fitters import FittedTerm, Labels, fit_terms
from ufo_jax.fitting.probe import PAIR_FITTERS
from ufo_jax.fitting.prototypes import TEXT_FITTERS, PseudoLabels, fit_familiarity
from ufo_jax.fitting.reading import pair_sample, read_pairs, read_texts, with_shortlists
from ufo_jax.fitting.review import HeldOut, review
from ufo_jax.fitting.span_fit import finds_spans, fit_spans
from ufo_jax.fitting.start import open_base
from ufo_jax.fitting.supervision import Example, as_stored, examples_of, labels_of
from ufo_jax.fitting.tuning import checked_tuning, fine_tune, is_tuned
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.terms.prototypes import PROTOTYPES
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_model
from ufo_jax.tasks import Task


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
        suggested: the places of examples that a model asked for. They teach the terms, but
            count in neither the estimate nor the mix of classes.
    """
    store, config = store or FeatureStore(), checked_tuning(task, labelled, config, previous)
    trains = trains_embedder(task, labelled, config)
    with config.sharing_frozen_layers(trains or is_tuned(task, labelled, config)) as config:
        base = open_base(task, config, store, previous)
        examples = examples_of(base.task, labelled, config.seed, previous, suggested)
        base.check_language([row.text for row in examples])
        if finds_spans(task):
            return Fit(fit_spans(base, examples, config, store).model)
        task, labels = base.task, labels_of(base.task, examples)

        # The sentence encoder is cheap, so its terms learn from every example, and answer first.
        embedder, text_terms, familiarity = base.embedder, {}, None
        if embedder:
            embedder, examples = train_embedder(base, examples, trains, config, store, previous)
            texts = read_texts(task, embedder, [row.text for row in examples], config, store)
            texts = texts._replace(pseudo_labels=pseudo_labels)
            text_terms = fit_terms(TEXT_FITTERS, task, texts, labels)
            familiarity = fit_familiarity(texts, labels, text_terms[PROTOTYPES])
        blender = Blender(examples, labels)
        first = blender.text_stage(text_terms, config.fast) if text_terms else None

        # The NLI model makes a pass for each answer, so its terms may read a sample.
        ask = with_shortlists(examples, base.shortlist, first and first.logits)
        scorer = None if config.fast else fine_tune(base, labelled, ask, config, previous)
        sample = pair_sample(base, examples, labels, config)
        asked = list(map(ask, sample))
        pair_terms = _fit_pair_terms(base, scorer, asked, labels.take(sample), config, store)

        if config.calibrates and (first or pair_terms):
            found = blender.blend(base, first, text_terms, pair_terms, sample)
        else:  # It answers as in the paper.
            own = {name: fitted.term for name, fitted in text_terms.items() if name in base.terms}
            found = Blend({**base.terms, **own}, base.weights, base.shortlist)
        zero_shot = stored_model(base, store) if scorer else None
        model = FittedModel(
            *(task, found.terms, found.weights),
            scorer=scorer,
            embedder=embedder,
            shortlist=found.shortlist if scorer else None,
            teacher=base.scorer.encoder.checkpoint if base.scorer and not scorer else None,
            fitted=True,
            familiarity=familiarity,
            examples=[as_stored(task, row) for row in examples],
            review=review(task, found.held_out, zero_shot) if config.reviews else None,
            told_of_language=base.told_of_language,
            mix=found.mix,
        )
        return Fit(model, found.held_out)


def _fit_pair_terms(
    base: FittedModel,
    scorer: Scorer | None,
    examples: list[Example],
    labels: Labels,
    config: FitConfig,
    store: FeatureStore,
) -> dict[str, FittedTerm]:
    """A fine-tuned model has memorised its examples, so the frozen one's held-out logits serve."""
    if not (scorer and examples):
        return {}
    readers = [base, dataclasses.replace(base, scorer=scorer)][: 1 + scorer.encoder.traits.tuned]
    batches = (read_pairs(reader, examples, config, store) for reader in readers)
    found = [fit_terms(PAIR_FITTERS, base.task, batch, labels) for batch in batches]
    return {name: frozen._replace(term=found[-1][name].term) for name, frozen in found[0].items()}
