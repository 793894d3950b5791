"""A fast model that a full one has taught, by answering unlabelled texts for it.

Axes: U unlabelled texts, C labels.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.encoder_tuning import tuned_encoder
from ufo_jax.fitting.fitters import FittedTerm, Labels, Prior
from ufo_jax.fitting.prototypes import solve_prototypes
from ufo_jax.fitting.reading import read_texts
from ufo_jax.fitting.review import lowered
from ufo_jax.fitting.self_training import with_prior
from ufo_jax.fitting.supervision import stored_labels
from ufo_jax.fitting.weighing import class_mix, weigh
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decision import chosen
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.records import Unlabelled
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.terms.constant import PRIOR, TEXT_BIAS, Constant
from ufo_jax.inference.terms.prototypes import TUNED_PROTOTYPES
from ufo_jax.pretrained.declaration import LARGER_ENCODER
from ufo_jax.progress import progress_bar
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_model
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.labels import listing

FEWEST_TEXTS = 20
_HELD_EVERY, _MOST_HELD = 5, 100  # Texts that the student does not learn from, which check it
_SHARPENING = 2.0  # Soft targets would ask little of the encoder.
_SIMILARITY = Prior(8.0, 4.0, 1.0)
_NOTABLE_LOSS = 0.05
_NEVER = -30.0  # The logit of a label that the teacher did not know


def distil(
    student: FittedModel,
    teacher: FittedModel,
    items: Sequence[Item],
    config: FitConfig,
    store: FeatureStore,
) -> FittedModel:
    """`student` is a fast model with a frozen encoder. `items` are the teacher's unlabelled."""
    task, embedder = student.task, student.embedder
    assert embedder and isinstance(task, Classification)
    logits, held = _answers(stored_model(teacher, store), items, config), _held(len(items))
    beliefs, others = probabilities(logits, task.multi_label), list(map(task.text, items))
    if config.steps != 0 and embedder.spec.is_linear:
        texts, right = [row.premise for row in student.examples], stored_labels(student)
        texts += [others[n] for n in np.flatnonzero(~held)]
        targets = np.vstack([right, probabilities(_SHARPENING * logits[~held], task.multi_label)])
        frozen = read_texts(task, embedder, texts, config, store)
        embedder = tuned_encoder(embedder, task, texts, frozen, targets, config)
    taught = Unlabelled(embedder.tuned_vectors(others), logits, distilled=True)
    model, own = _solved(student, embedder, taught, teacher, config, store)
    # The teacher is calibrated, so it can say how much less often the student's answer is right.
    theirs, ours = (_chances(z, beliefs[held], task.multi_label) for z in (logits[held], own))
    if (loss := float(np.mean(theirs - ours))) > _NOTABLE_LOSS:
        notices.warning(
            "the fast model is about %.0f points less accurate than the full one that taught it; "
            "give more unlabelled texts, or a larger encoder, such as --encoder %s (encoder=)",
            *(100 * loss, LARGER_ENCODER),
        )
    review = teacher.review and lowered(teacher.review, theirs - ours)
    return dataclasses.replace(model, review=review)


def with_more_examples(
    student: FittedModel,
    previous: FittedModel,
    taught: Unlabelled,
    config: FitConfig,
    store: FeatureStore,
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
    priors = previous if list(labels) == list(previous.task.answers(None)) else student
    model = _solved(student, previous.embedder, taught, priors, config, store)[0]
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
            for row, found in zip(rows, model.predict([items[n] for n in rows]), strict=True):
                if isinstance(found, Prediction):
                    logits[row] = found.logits - found.terms.get(PRIOR, 0)
                bar.update()
    return logits


def _held(count: int) -> np.ndarray:
    return np.arange(count) % max(_HELD_EVERY, count // _MOST_HELD) == 0


def _solved(
    student: FittedModel,
    embedder: SentenceEncoder,
    taught: Unlabelled,
    priors: FittedModel,
    config: FitConfig,
    store: FeatureStore,
) -> tuple[FittedModel, np.ndarray]:
    """The model, with any prior of `priors`, and its logits of the held texts."""
    task, right = student.task, stored_labels(student)
    features = read_texts(task, embedder, [row.premise for row in student.examples], config, store)
    vectors, names, *_ = features.tuned or features
    beliefs, held = probabilities(taught.log_odds, task.multi_label), _held(len(taught.vectors))
    beliefs[:, list(taught.later)] = 0
    both = np.vstack([vectors, taught.vectors[~held]]), np.vstack([right, beliefs[~held]])
    term = dataclasses.replace(solve_prototypes(*both, names), tuned=True)
    fitted = FittedTerm(term, term.similarities(taught.vectors[held]), _SIMILARITY)
    wanted, folds = beliefs[held], np.zeros(held.sum(), int)
    labels = Labels(wanted, np.ones(wanted.shape, bool), folds, task.multi_label)
    mix = class_mix(labels) if student.mix is None or task.multi_label else student.mix
    weights, bias, _ = weigh({TUNED_PROTOTYPES: fitted}, labels, mix)
    model = dataclasses.replace(
        student,
        terms={TUNED_PROTOTYPES: term, TEXT_BIAS: Constant(bias)},
        weights=weights | {TEXT_BIAS: 1.0},
        embedder=embedder,
        unlabelled=taught,
        mix=mix,
    )
    if isinstance(prior := priors.terms.get(PRIOR), Constant):
        model = with_prior(model, prior)
    return model, weights[TUNED_PROTOTYPES] * fitted.held_out + bias


def _chances(logits: np.ndarray, beliefs: np.ndarray, multi_label: bool) -> np.ndarray:
    """[U]: how likely, by `beliefs`, the answer of `logits` is to be right."""
    marks = np.array([chosen(row, multi_label) for row in logits])
    return np.where(marks, beliefs, 1 - beliefs).prod(1) if multi_label else beliefs[marks]
