"""Unlabelled texts join a classification's prototypes, and say which labels are common.

Axes: U unlabelled texts, C labels.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.prototypes import ClassMeans
from ufo_jax.fitting.self_training import SelfTraining, log_prior
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.familiarity import FAMILIAR
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Unlabelled
from ufo_jax.inference.terms.base import weighted_sum
from ufo_jax.inference.terms.constant import OFFSET, PRIOR, Constant
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.prototypes import PROTOTYPES
from ufo_jax.progress import progress_bar
from ufo_jax.tasks.base import Item, Task
from ufo_jax.tasks.labels import listing

_SAME_TEXT = 1e-8  # The squared distance that rounding leaves between two vectors of one text
_MOST_PAIRS = 1000  # Entailment reads the texts that are least clear, up to this.


def self_trained(
    model: FittedModel, means: ClassMeans, texts: Sequence[Item] | Unlabelled, config: FitConfig
) -> tuple[FittedModel, ClassMeans]:
    """`model` has no probe yet, so that what was kept of the texts is enough to judge them."""
    from scipy.spatial.distance import cdist  # Slow to import, and predicting needs none.

    unlabelled = texts if isinstance(texts, Unlabelled) else _read(model, means, texts, config)
    task, (vectors, log_odds, later, _) = model.task, unlabelled
    model = dataclasses.replace(model, unlabelled=unlabelled)
    assert model.familiarity
    kept = model.familiarity(vectors) >= FAMILIAR
    kept |= task.multi_label  # There a text of no class is an example like any other.
    # A text that has been labelled since must not count again, with a guess.
    kept &= cdist(vectors, means.vectors, "sqeuclidean").min(1) > _SAME_TEXT
    if not kept.any():
        return model, means
    vectors, log_odds = vectors[kept], log_odds[kept]
    training = SelfTraining(
        means.vectors, vectors, lambda one: _logits(model, log_odds, one), task.multi_label
    )
    similarity = means.prototypes().similarities(vectors)
    shares = log_prior(training.guess(similarity, means.membership, means.folds >= 0))
    if lacking := [task.answers(None)[n] for n in later if shares[n] < 0]:
        # They would make it look rare, and draw the other classes' prototypes past it.
        notices.warning(
            "the unlabelled texts were given before %s, and hold little of it, so they are not "
            "used; give newer ones with --unlabelled (unlabelled=)",
            listing(lacking),
        )
        return model, means
    means = dataclasses.replace(means, self_training=training)
    terms = model.terms if task.multi_label else {**model.terms, PRIOR: Constant(shares)}
    return means.placed_in(dataclasses.replace(model, terms=terms)), means


def _logits(model: FittedModel, log_odds: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """All [U, C]. `log_odds` is NaN for a text that entailment did not read."""
    assert model.shortlist
    terms = {ENTAILMENT: log_odds, PROTOTYPES: similarity, OFFSET: np.ones(())}
    logits = weighted_sum(model.weights, terms)
    return np.where(np.isnan(logits), weighted_sum(model.shortlist.weights, terms), logits)


def _read(
    model: FittedModel, means: ClassMeans, items: Sequence[Item], config: FitConfig
) -> Unlabelled:
    task, shortlist = model.task, model.shortlist
    assert shortlist and model.embedder
    batch = [Features.of(task, item) for item in items]
    texts = [one.pairs[0].premise for one in batch]
    vectors = model.embedder.vectors(texts, "reading unlabelled" if config.progress else None)
    similarity = means.prototypes().similarities(vectors)
    log_odds = np.full(similarity.shape, np.nan, np.float32)
    beliefs = probabilities(_logits(model, log_odds, similarity), task.multi_label)
    clarity = np.abs(beliefs - 0.5).min(1) if task.multi_label else beliefs.max(1)
    each = max(1, min(shortlist.size, len(shortlist.worded)))
    unclear = np.argsort(clarity, kind="stable")[: _MOST_PAIRS // each]
    with progress_bar("judging unlabelled" if config.progress else None, len(unclear)) as bar:
        for rows in np.array_split(unclear, 1 + len(unclear) // 64):
            asked = [shortlist.choose({PROTOTYPES: similarity[row]}).tolist() for row in rows]
            some = [batch[row]._replace(asked=own) for row, own in zip(rows, asked, strict=True)]
            for row, one in zip(rows, model.score_pairs(some), strict=True):
                if isinstance(one, Features):
                    log_odds[row] = one.task_scores
            bar.update(len(rows))
    return Unlabelled(vectors, log_odds)


def relabelled(previous: FittedModel | None, task: Task) -> Unlabelled | None:
    """Its unlabelled texts, for `task`. A new label, unknown to entailment, gets the mean."""
    if not (previous and previous.unlabelled):
        return None
    vectors, log_odds, later, distilled = previous.unlabelled
    old = {label: place for place, label in enumerate(previous.task.answers(None))}
    places = [old.get(label, -1) for label in task.answers(None)]
    padded = np.hstack([log_odds, log_odds.mean(1, keepdims=True)])
    later = [new for new, place in enumerate(places) if place in (-1, *later)]
    return Unlabelled(vectors, padded[:, places], later, distilled)
