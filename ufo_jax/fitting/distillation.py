"""A fast model that a full one has taught, by answering unlabelled texts for it.

The student is a linear head that is solved to give the teacher's logits. It reads as few of the
sentence encoder's layers as its held-out answers show to be enough.

Axes: N texts, C labels.
"""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.fitters import FOLDS
from ufo_jax.fitting.review import lowered
from ufo_jax.fitting.ridge import ridge
from ufo_jax.inference.arithmetic import probabilities, unit
from ufo_jax.inference.decision import chosen
from ufo_jax.inference.encoder import Adaptation
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.terms.constant import PRIOR, Constant
from ufo_jax.inference.terms.text_probe import TAUGHT, TextProbe
from ufo_jax.pretrained.declaration import LARGER_ENCODER
from ufo_jax.progress import progress_bar
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_model
from ufo_jax.tasks.base import Item

FEWEST_TEXTS = 20
_MOST_EXAMPLES = 3000  # Of the labelled texts, which the student reads too
_DEPTHS = (1 / 3, 1 / 2, 2 / 3)  # Shares of the encoder's layers
_MOST_PAIRS = 3000  # That the teacher's NLI model reads
# In accuracy: what fewer layers may cost any class, and what is worth a notice
_AFFORDABLE_LOSS, _NOTABLE_LOSS = 0.02, 0.05


class _Student(NamedTuple):
    model: FittedModel
    losses: np.ndarray  # Of each text: how much less likely its held-out answer is to be right


def distil(
    untaught: FittedModel,
    teacher: FittedModel,
    items: Sequence[Item],
    config: FitConfig,
    store: FeatureStore,
) -> FittedModel:
    """`untaught` is the fast model of the teacher's examples. `items` are unlabelled."""
    # Not all may be read, and a file may be sorted by topic.
    items = [items[n] for n in np.random.default_rng(config.seed).permutation(len(items))]
    examples = teacher.examples[:: 1 + len(teacher.examples) // _MOST_EXAMPLES]
    reader, rows = stored_model(teacher, store), [example.item for example in examples]
    lessons = [*map(_lesson, reader.predict_all(rows)), *_lessons(reader, items, config)]
    wanted, texts = np.array([logits for logits, _ in lessons]), [text for _, text in lessons]
    rows += items[: len(lessons) - len(examples)]
    # --share takes the place of the unlabelled texts' prior, so that stays a term of its own.
    prior = teacher.terms.get(PRIOR)
    shift = prior.values if isinstance(prior, Constant) else np.zeros(wanted.shape[1])
    judging = np.s_[len(examples) :]  # The teacher has memorised the examples.

    def taught(model: FittedModel, vectors: np.ndarray, known: np.ndarray) -> _Student:
        """`model`, whose logits are `known`, with a head that makes up the difference."""
        assert model.embedder
        head, held_out = _head(vectors, wanted - shift - known, model.embedder)
        model = model.plus({TAUGHT: head} | ({PRIOR: prior} if prior else {}))
        given = known + held_out + shift
        return _Student(model, _losses(wanted[judging], given[judging], model.task.multi_label))

    stored = stored_model(untaught, store)
    assert stored.embedder
    own_logits = np.array([found.logits for found in stored.predict_all(rows)])
    student = taught(untaught, stored.embedder.tuned_vectors(texts), own_logits)
    for embedder in _shallow(untaught, config):
        blank = dataclasses.replace(untaught, terms={}, weights={}, embedder=embedder)
        quicker = taught(blank, embedder.tuned_vectors(texts), 0 * wanted)
        if is_affordable(quicker.losses - student.losses, wanted[judging].argmax(1)):
            student = quicker
            break
    if (loss := student.losses.mean()) > _NOTABLE_LOSS:
        notices.warning(
            "the fast model is about %.0f points less accurate than the full one that taught it; "
            "give more unlabelled texts, or a larger encoder, such as --encoder %s (encoder=)",
            *(100 * loss, LARGER_ENCODER),
        )
    review = teacher.review and lowered(teacher.review, student.losses)
    return dataclasses.replace(student.model, review=review)


def is_affordable(losses: np.ndarray, classes: np.ndarray) -> bool:
    """Both are [N]. In the mean over all texts, giving up a rare class would cost little."""
    return bool((np.bincount(classes, losses) <= _AFFORDABLE_LOSS * np.bincount(classes)).all())


def without_teaching(model: FittedModel) -> FittedModel | None:
    """What a later fit may build on, if `model` was taught. The texts that taught it are gone."""
    is_older = bool(model.unlabelled and model.unlabelled.distilled)  # Up to format 7
    if not (is_older or TAUGHT in model.terms):
        return None
    has_every_layer = len(model.terms.keys() - {TAUGHT, PRIOR}) > 0 and not is_older
    embedder = model.embedder if has_every_layer else None
    return dataclasses.replace(model, embedder=embedder, unlabelled=None)


def _lessons(
    teacher: FittedModel, items: Sequence[Item], config: FitConfig
) -> Iterator[tuple[np.ndarray, str]]:
    """Of the first items, until entailment has read its share of pairs."""
    pairs = 0
    with progress_bar("teaching" if config.progress else None, len(items)) as bar:
        for found in teacher.predict_all(items):
            yield _lesson(found)
            bar.update()
            if (pairs := pairs + len(found.features.scores)) >= _MOST_PAIRS:
                return


def _lesson(found: Prediction) -> tuple[np.ndarray, str]:
    return found.logits, found.features.pairs[0].premise


def _shallow(model: FittedModel, config: FitConfig) -> Iterator[SentenceEncoder]:
    """Its encoder's lowest layers, untrained, from the fewest up."""
    from ufo_jax.models.backbone import load_backbone

    assert model.embedder
    # Where few sets of labels are wholly right, a large loss would show as a small one.
    if model.task.multi_label:
        return
    whole = model.embedder.encoder
    name, revision, role, *_ = whole.checkpoint
    count = load_backbone(name, role, revision).architecture.layers
    for layers in sorted({int(share * count) for share in _DEPTHS} - {0}):
        lowest = Adaptation({}, layers, {}, np.zeros(0))
        encoder = config.opener.encoder("encoder", whole.checkpoint, lowest, whole.precision)
        yield dataclasses.replace(model.embedder, encoder=encoder)


def _head(
    vectors: np.ndarray, logits: np.ndarray, embedder: SentenceEncoder
) -> tuple[TextProbe, np.ndarray]:
    """With its held-out logits."""
    centre, usual = vectors.mean(0), logits.mean(0)
    # Copies of a text share a fold, or each would give the other's answer away.
    folds = np.unique(vectors, axis=0, return_inverse=True)[1].ravel() % FOLDS
    own, held_out = ridge(unit(vectors - centre), logits - usual, folds)
    weights = np.column_stack([own, usual]).astype(np.float32)
    return TextProbe(centre, weights, embedder.encoder.traits.tuned), held_out + usual


def _losses(theirs: np.ndarray, ours: np.ndarray, multi_label: bool) -> np.ndarray:
    """[N]. The teacher is calibrated, so it can say how likely each answer is to be right."""
    beliefs = probabilities(theirs, multi_label)

    def chances(logits: np.ndarray) -> np.ndarray:
        marks = np.array([chosen(row, multi_label) for row in logits])
        return np.where(marks, beliefs, 1 - beliefs).prod(1) if multi_label else beliefs[marks]

    return np.asarray(chances(theirs) - chances(ours))
