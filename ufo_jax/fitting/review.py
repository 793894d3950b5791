"""How good a fit is, judged by its examples alone: each is answered by a fit that lacks it."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from ufo_jax.errors import notices, without_notices
from ufo_jax.intervals import wilson
from ufo_jax.predictors.base import Json, Judgement, Lesson, Predictor, Query, Teaching, json_label
from ufo_jax.predictors.blend import BlendPredictor
from ufo_jax.predictors.calibration import folds_of, probabilities
from ufo_jax.predictors.text_prototypes import PrototypePredictor
from ufo_jax.tasks.base import Answer, Task

_LEVEL = 0.9
_FOLDS = 5
_MOST_EXAMPLES, _ZERO_SHOT_EXAMPLES = 2000, 100  # They bound memory and time.
_DOUBT = 0.15  # Of an example's own label, below which it looks wrong.
_LISTED = 5


class Estimate(NamedTuple):
    """The accuracy to expect on items like the examples, and its 90% interval, from 0 to 1."""

    accuracy: float
    interval: tuple[float, float]


class Doubt(NamedTuple):
    """`place` is the example's index in what the fit was given."""

    place: int
    label: Answer
    likelier: Answer
    probability: float  # Of its own label


class Review(NamedTuple):
    estimate: Estimate
    zero_shot: float
    examples: int
    confused: Sequence[tuple[Answer, Answer, int]]  # A label, what it was taken for, how often
    doubtful: Sequence[Doubt]

    @classmethod
    def from_json(cls, fields: Json) -> Self:
        accuracy, (low, high) = fields["estimate"]
        confused = [tuple(one) for one in fields["confused"]]
        doubtful = [Doubt(*one) for one in fields["doubtful"]]
        estimate = Estimate(accuracy, (low, high))
        return cls(estimate, fields["zero_shot"], fields["examples"], confused, doubtful)


def review(
    task: Task, start: Predictor, fitted: Predictor, lessons: Sequence[Lesson], seed: int
) -> Review | None:
    """Fine-tuning is left out, since repeating it would multiply the time of a fit."""
    if not isinstance(fitted, BlendPredictor | PrototypePredictor):
        from ufo_jax.predictors.probe_fitting import within_reach

        with without_notices():
            lessons = within_reach(task, lessons, seed)
        if not lessons:
            return None
    folds, logits = _held_out(task, start, fitted, lessons, seed)
    firsts = np.unique([lesson.place for lesson in lessons], return_index=True)[1]
    drawn = np.random.default_rng(seed).permutation(firsts)[:_MOST_EXAMPLES].tolist()
    lessons, beliefs = [lessons[n] for n in drawn], [_beliefs(task, logits(n)) for n in drawn]
    sample = lessons[:_ZERO_SHOT_EXAMPLES]
    unaided = [_beliefs(task, one) for one in _logits(task, start, sample)]
    zero_shot = _accuracy(task, sample, unaided)
    left_out = np.bincount(folds).max() / len(folds)
    found = estimate(_accuracy(task, lessons, beliefs), len(lessons), zero_shot, left_out)
    if left_out == 1:
        notices.warning("no example has another to learn from, so the estimate is zero-shot's")
        return Review(found, zero_shot, len(lessons), [], [])
    return Review(found, zero_shot, len(lessons), *_mistakes(task, lessons, beliefs))


def estimate(accuracy: float, count: int, zero_shot: float, left_out: float) -> Estimate:
    """Wilson's interval, with room above for what the share `left_out` of each fit would add.

    Each example teaches less than the one before, so that is at most its share of the gain.
    """
    low, high = wilson(accuracy, count, _LEVEL)
    unseen = max(0.0, accuracy - zero_shot) * left_out / max(1 - left_out, 0.5)
    return Estimate(accuracy, (float(low), min(1.0, float(high + unseen))))


@without_notices()
def _held_out(
    task: Task, start: Predictor, fitted: Predictor, lessons: Sequence[Lesson], seed: int
) -> tuple[np.ndarray, Callable[[int], np.ndarray]]:
    """Each example's fold, and a function from its index to its logits."""
    if isinstance(fitted, PrototypePredictor):
        means = fitted.means
        assert means
        return means.folds, lambda n: fitted.scaling.logits(means.held_out_similarity[n])
    if isinstance(fitted, BlendPredictor):
        log_odds, blended = fitted.held_out_log_odds, fitted.prototypes.means
        assert blended and log_odds is not None
        return blended.folds, lambda n: fitted.logits(log_odds[n], blended.held_out_similarity[n])
    has_classes = task.fixed_answers() is not None
    groups = np.array([lesson.right.argmax() * has_classes for lesson in lessons])
    folds = folds_of(groups, np.array([lesson.place for lesson in lessons]), _FOLDS)
    logits: dict[int, np.ndarray] = {}
    for fold in np.unique(folds):
        held = _marked(folds == fold)
        rest = [lessons[n] for n in _marked(folds != fold)]
        without = start.fit(task, rest, Teaching(None, True, seed)) if rest else start
        logits.update(zip(held, _logits(task, without, [lessons[n] for n in held]), strict=True))
    return folds, logits.__getitem__


@without_notices()
def _logits(task: Task, predictor: Predictor, lessons: Sequence[Lesson]) -> list[np.ndarray]:
    found = predictor.judge(task, [Query(lesson.item, lesson.pairs) for lesson in lessons])
    return [
        one.logits if isinstance(one, Judgement) else np.zeros(len(lesson.right))
        for one, lesson in zip(found, lessons, strict=True)
    ]


def _marked(marks: np.ndarray) -> list[int]:
    return list(np.flatnonzero(marks).tolist())


def _beliefs(task: Task, logits: np.ndarray) -> np.ndarray:
    return probabilities(logits, task.multi_label)


def _chosen(task: Task, belief: np.ndarray) -> np.ndarray:
    return belief > 0.5 if task.multi_label else np.arange(len(belief)) == belief.argmax()


def _is_right(task: Task, lesson: Lesson, belief: np.ndarray) -> bool:
    chosen = _chosen(task, belief)
    return bool((chosen == lesson.right).all() if task.multi_label else lesson.right[chosen].any())


def _accuracy(task: Task, lessons: Sequence[Lesson], beliefs: Sequence[np.ndarray]) -> float:
    return float(np.mean([_is_right(task, *one) for one in zip(lessons, beliefs, strict=True)]))


def _mistakes(
    task: Task, lessons: Sequence[Lesson], beliefs: Sequence[np.ndarray]
) -> tuple[list[tuple[Answer, Answer, int]], list[Doubt]]:
    confused: Counter[tuple[int, int]] = Counter()
    doubts, classes = [], task.fixed_answers()
    taught = Counter(n for lesson in lessons for n in _marked(lesson.right))
    for lesson, belief in zip(lessons, beliefs, strict=True):
        if _is_right(task, lesson, belief):
            continue
        right, chosen = lesson.right, _chosen(task, belief)
        missed, extra = _marked(right & ~chosen), _marked(chosen & ~right)
        confused.update((one, other) for one in missed for other in extra)
        own = np.where(right, belief, 1 - belief).min() if task.multi_label else belief[right].sum()
        # Without its only example, a class says nothing of that example.
        is_sole = classes and any(taught[n] == 1 for n in missed)
        if own < _DOUBT and lesson.place >= 0 and not is_sole:
            answers = task.answers(lesson.item)
            sides = ([json_label(answers[n]) for n in _marked(x)] for x in (right, chosen))
            label, likelier = (side if task.multi_label else side[0] for side in sides)
            doubts.append(Doubt(int(lesson.place), label, likelier, float(own)))
    return [
        (json_label(classes[one]), json_label(classes[other]), count)
        for (one, other), count in sorted(confused.items(), key=lambda x: (-x[1], x[0]))[:_LISTED]
        if classes
    ], sorted(doubts, key=lambda doubt: doubt.probability)[:_LISTED]
