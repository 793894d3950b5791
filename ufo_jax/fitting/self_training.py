"""Unlabelled texts join a classification's prototypes, and say which labels are common.

Axes: U unlabelled texts, C labels.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from ufo_jax.errors import notices, without_notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.fit import Fit
from ufo_jax.fitting.label_spreading import LabelSpreading, log_prior
from ufo_jax.fitting.prototypes import PseudoLabels
from ufo_jax.fitting.supervision import stored_labels
from ufo_jax.inference.familiarity import FAMILIAR
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Unlabelled
from ufo_jax.inference.shortlist import margin
from ufo_jax.inference.terms.base import Weights
from ufo_jax.inference.terms.constant import BIAS, PRIOR, TEXT_BIAS, Constant
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.prototypes import PROTOTYPES, TUNED_PROTOTYPES, Prototypes
from ufo_jax.progress import progress_bar
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_model
from ufo_jax.tasks.base import Item, Task
from ufo_jax.tasks.labels import listing

_SAME_TEXT = 1e-5  # What rounding may take off the cosine of two vectors of one text
_MOST_PAIRS = 1000  # Entailment reads the texts that are least clear, up to this.
_MOST_NEIGHBOURS = 3000  # With more examples, unlabelled texts have nothing to add.


def self_train(
    fit_examples: Callable[..., Fit],
    task: Task,
    config: FitConfig,
    store: FeatureStore,
    previous: FittedModel | None,
    texts: Sequence[Item] | Unlabelled | None,
) -> Fit:
    """A fit on the examples guesses the texts' labels, and a second fit learns those too."""
    first = fit_examples(task, config=config, previous=previous)
    if not texts:
        return first
    model, task = stored_model(first.model, store), first.model.task
    prototypes = model.terms[PROTOTYPES]
    assert model.familiarity and isinstance(prototypes, Prototypes)
    unlabelled = texts if isinstance(texts, Unlabelled) else _read(model, prototypes, texts, config)
    unused = first._replace(model=dataclasses.replace(first.model, unlabelled=unlabelled))
    if len(model.examples) > _MOST_NEIGHBOURS:
        notices.info("With over %d examples, unlabelled texts move no prototype", _MOST_NEIGHBOURS)
        return unused
    vectors, log_odds, later, _ = unlabelled
    examples = model.example_vectors
    # With several labels a text, one of no class is an example like any other.
    kept = (model.familiarity(vectors) >= FAMILIAR) | task.multi_label
    # A text that has been labelled since must not count again, with a guess.
    kept &= (vectors @ examples.T).max(1) < 1 - _SAME_TEXT
    if not kept.any():
        return unused
    spreading = LabelSpreading(
        examples, vectors[kept], lambda near: _logits(model, log_odds[kept], near), task.multi_label
    )
    right = stored_labels(model)
    beliefs = spreading.guess(right, np.ones(len(right), bool), prototypes)
    shares = log_prior(beliefs, 1.0 if model.mix is None or task.multi_label else model.mix)
    if lacking := [task.answers(None)[n] for n in later if shares[n] < 0]:
        # They would make it look rare, and draw the other classes' prototypes past it.
        notices.warning(
            "the unlabelled texts were given before %s, and hold little of it, so they are not "
            "used; give newer ones with --unlabelled (unlabelled=)",
            listing(lacking),
        )
        return unused
    guessed = PseudoLabels(spreading.vectors, spreading.guess)
    with without_notices():  # The first fit has given them.
        model, held_out = fit_examples(
            task, config=config, previous=first.model, pseudo_labels=guessed
        )
    model = model if task.multi_label else model.plus({PRIOR: Constant(shares)})
    return Fit(dataclasses.replace(model, unlabelled=unlabelled), held_out)


def _logits(model: FittedModel, log_odds: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """All [U, C], from what is kept of a text. `log_odds` is NaN if entailment did not read it."""
    assert model.shortlist

    def by_text(weights: Weights, bias: str) -> np.ndarray:
        weight = weights[PROTOTYPES] + weights.get(TUNED_PROTOTYPES, 0)
        return np.asarray(
            weight * similarity + weights[bias] * cast(Constant, model.terms[bias]).values
        )

    alone = by_text(model.shortlist.weights, TEXT_BIAS)
    if BIAS not in model.weights:
        return alone
    logits = by_text(model.weights, BIAS) + model.weights[ENTAILMENT] * log_odds
    return np.where(np.isnan(logits), alone, logits)


def _read(
    model: FittedModel, prototypes: Prototypes, items: Sequence[Item], config: FitConfig
) -> Unlabelled:
    task, shortlist = model.task, model.shortlist
    assert model.embedder and shortlist
    batch = [Features.of(task, item) for item in items]
    texts = [features.pairs[0].premise for features in batch]
    vectors = model.embedder.vectors(texts, "reading unlabelled" if config.progress else None)
    similarity = prototypes.similarities(vectors)
    log_odds = np.full(similarity.shape, np.nan, np.float32)
    margins = margin(_logits(model, log_odds, similarity), task.multi_label)
    each = max(1, min(shortlist.size, len(shortlist.worded)))
    unclear = np.argsort(margins, kind="stable")[: _MOST_PAIRS // each]
    unclear = unclear[margins[unclear] < (np.inf if shortlist.cut is None else shortlist.cut)]
    with progress_bar("judging unlabelled" if config.progress else None, len(unclear)) as bar:
        for rows in np.array_split(unclear, 1 + len(unclear) // 64):
            asked = [shortlist.choose(similarity[row]) for row in rows]
            some = [batch[row]._replace(asked=own) for row, own in zip(rows, asked, strict=True)]
            for row, found in zip(rows, model.score_pairs(some), strict=True):
                if isinstance(found, Features):
                    log_odds[row] = found.task_scores
            bar.update(len(rows))
    return Unlabelled(vectors, log_odds)


def relabelled(previous: FittedModel | None, task: Task) -> Unlabelled | None:
    """Its unlabelled texts, for `task`. A new label, unknown to entailment, gets the mean."""
    if not (previous and previous.unlabelled):
        return None
    vectors, log_odds, later, _ = previous.unlabelled
    old = {label: place for place, label in enumerate(previous.task.answers(None))}
    places = [old.get(label, -1) for label in task.answers(None)]
    padded = np.hstack([log_odds, log_odds.mean(1, keepdims=True)])
    later = [new for new, place in enumerate(places) if place in (-1, *later)]
    return Unlabelled(vectors, padded[:, places], later)
