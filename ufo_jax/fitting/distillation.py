"""A fast model that a full one has taught, by answering unlabelled texts for it.

Axes: U unlabelled texts, C labels.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import notices
from ufo_jax.fitting.by_text import class_means
from ufo_jax.fitting.calibration import Prior, Scores, calibrate
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.encoder_tuning import is_trainable, tuned_encoder, under_tuned
from ufo_jax.fitting.prototypes import ClassMeans, offset_term
from ufo_jax.fitting.review import lowered
from ufo_jax.fitting.supervision import Example
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decision import chosen
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.records import Unlabelled
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.terms.base import weighted_sum
from ufo_jax.inference.terms.constant import OFFSET, PRIOR
from ufo_jax.inference.terms.prototypes import TUNED_PROTOTYPES
from ufo_jax.pretrained.declaration import DEFAULT_ENCODER
from ufo_jax.progress import progress_bar
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.labels import listing

FEWEST_TEXTS = 20
_HELD_EVERY, _MOST_HELD = 5, 100  # Texts that the student does not learn from, which check it
_SHARPENING = 2.0  # Soft targets would ask little of the encoder.
_SIMILARITY = Prior(8.0, 4.0)
_NOTABLE_LOSS = 0.05
_NEVER = -30.0  # The logit of a label that the teacher did not know


def distilled(
    student: FittedModel,
    teacher: FittedModel,
    examples: Sequence[Example],
    items: Sequence[Item],
    config: FitConfig,
) -> FittedModel:
    """`student` is a fast model with a frozen encoder. `items` are the teacher's unlabelled."""
    task, embedder = student.task, student.embedder
    assert embedder and isinstance(task, Classification)
    logits, held = _answers(teacher, items, config), _held(len(items))
    beliefs, others = probabilities(logits, task.multi_label), list(map(task.text, items))
    means, texts = class_means(student, examples, config)
    if is_trainable(embedder, config):
        learnt = [others[n] for n in np.flatnonzero(~held)]
        targets = probabilities(_SHARPENING * logits[~held], task.multi_label)
        both = _joined(means, embedder.vectors(learnt), targets)
        embedder = tuned_encoder(embedder, task, both, [*texts, *learnt], config)
    taught = Unlabelled(embedder.tuned_vectors(others), logits, distilled=True)
    model, own = _solved(student, embedder, means, texts, taught, teacher)
    # The teacher is calibrated, so it can say how much less often the student's answer is right.
    theirs, ours = (_chances(one, beliefs[held], task.multi_label) for one in (logits[held], own))
    if (loss := float(np.mean(theirs - ours))) > _NOTABLE_LOSS:
        notices.warning(
            "the fast model is about %.0f points less accurate than the full one that taught it; "
            "give more unlabelled texts, or a larger encoder, such as --encoder %s (encoder=)",
            *(100 * loss, DEFAULT_ENCODER),
        )
    review = teacher.review and lowered(teacher.review, theirs - ours)
    return dataclasses.replace(model, review=review)


def with_more_examples(
    student: FittedModel,
    previous: FittedModel,
    examples: Sequence[Example],
    taught: Unlabelled,
    config: FitConfig,
) -> FittedModel:
    """The texts that trained its encoder are gone, so only the prototypes learn."""
    assert previous.embedder
    logits, labels = taught.log_odds.copy(), student.task.answers(None)
    logits[:, list(taught.later)] = _NEVER
    if taught.later:
        notices.warning(
            "this fast model's encoder was taught before %s, and may miss it; to teach it again, "
            "give unlabelled texts with --unlabelled (unlabelled=)",
            listing(labels[n] for n in taught.later),
        )
    taught = taught._replace(log_odds=logits)
    same_labels = list(labels) == list(previous.task.answers(None))
    priors = previous if same_labels else student
    means, texts = class_means(student, examples, config)
    model = _solved(student, previous.embedder, means, texts, taught, priors)[0]
    review = previous.review and previous.review._replace(doubtful=[])
    return dataclasses.replace(model, review=review)


def _answers(teacher: FittedModel, items: Sequence[Item], config: FitConfig) -> np.ndarray:
    """[U, C], without the traffic's prior. Entailment reads only the texts that were unclear."""
    assert teacher.unlabelled
    unclear = ~np.isnan(teacher.unlabelled.log_odds).all(1)
    logits = np.zeros(teacher.unlabelled.log_odds.shape, np.float32)
    with progress_bar("teaching" if config.progress else None, len(items)) as bar:
        for model, marks in ((teacher, unclear), (teacher.without_entailment(), ~unclear)):
            rows = np.flatnonzero(marks).tolist()
            for row, one in zip(rows, model.predict([items[n] for n in rows]), strict=True):
                if isinstance(one, Prediction):
                    logits[row] = one.logits - one.terms.get(PRIOR, 0)
                bar.update()
    return logits


def _held(count: int) -> np.ndarray:
    return np.arange(count) % max(_HELD_EVERY, count // _MOST_HELD) == 0


def _joined(means: ClassMeans, vectors: np.ndarray, beliefs: np.ndarray) -> ClassMeans:
    assert means.places is not None
    places = np.r_[means.places, means.places.max() + 1 + np.arange(len(vectors))]
    both = np.vstack([means.vectors, vectors]), np.vstack([means.membership, beliefs])
    return ClassMeans(*both, means.names, places)


def _solved(
    student: FittedModel,
    embedder: SentenceEncoder,
    frozen: ClassMeans,
    texts: Sequence[str],
    taught: Unlabelled,
    priors: FittedModel,
) -> tuple[FittedModel, np.ndarray]:
    """The model, with any prior of `priors`, and its logits for the held texts."""
    assert isinstance(task := student.task, Classification)
    means = under_tuned(embedder, task, frozen, texts)
    beliefs, held = probabilities(taught.log_odds, task.multi_label), _held(len(taught.vectors))
    prototypes = _joined(means, taught.vectors[~held], beliefs[~held]).prototypes()
    term, similarity = dataclasses.replace(prototypes, tuned=True), prototypes.similarities
    candidates = {TUNED_PROTOTYPES: Scores(term, similarity(taught.vectors[held]), _SIMILARITY)}
    candidates |= {OFFSET: offset_term(beliefs[held])} if task.multi_label else {}
    known = ~np.isin(np.arange(beliefs.shape[1]), taught.later)
    terms, weights, _ = calibrate(candidates, beliefs[held], task.multi_label, counted=known)
    logits = weighted_sum(weights, {n: np.asarray(one.held_out) for n, one in candidates.items()})
    if PRIOR in priors.terms:
        terms[PRIOR], weights[PRIOR] = priors.terms[PRIOR], 1.0
    model = dataclasses.replace(student, terms=terms, weights=weights)
    return dataclasses.replace(model, embedder=embedder, unlabelled=taught), logits


def _chances(logits: np.ndarray, beliefs: np.ndarray, multi_label: bool) -> np.ndarray:
    """[U]: how likely, by `beliefs`, the answer of `logits` is to be right."""
    marks = np.array([chosen(row, multi_label) for row in logits])
    return np.where(marks, beliefs, 1 - beliefs).prod(1) if multi_label else beliefs[marks]
