"""How good a fit is, judged by its examples alone: each is answered by a fit that lacks it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import notices, without_notices
from ufo_jax.fitting.supervision import Example, json_label
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decision import chosen
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.records import Doubt, Estimate, Review
from ufo_jax.intervals import wilson
from ufo_jax.tasks.base import Answer, Task

_LEVEL, _DEVIATIONS = 0.9, 1.645
_ZERO_SHOT_EXAMPLES = 100  # Half as many where a shortlist makes zero-shot read other pairs
_ENOUGH_UNSEEN = 50  # To estimate a trained encoder by. The others show only the frozen one.
_DOUBT = 0.15  # Of an example's own label, below which it looks wrong.
_LISTED = 5


class HeldOut(NamedTuple):
    """Examples in random order, each with the logits of a fit that lacked its fold."""

    examples: Sequence[Example]
    folds: np.ndarray
    logits: Sequence[np.ndarray]


def review(task: Task, held_out: HeldOut | None, zero_shot: FittedModel | None) -> Review | None:
    if not held_out:
        return None
    left_out = np.bincount(held_out.folds).max() / len(held_out.folds)
    firsts: dict[tuple[str, str], tuple[Example, np.ndarray]] = {}
    for row, own in zip(held_out.examples, held_out.logits, strict=True):
        firsts.setdefault((row.key, repr(row.label)), (row, own))
    typical = [pair for pair in firsts.values() if not pair[0].suggested] or [*firsts.values()]
    unseen = [pair for pair in typical if not pair[0].memorised]
    examples, logits = zip(*(unseen if len(unseen) >= _ENOUGH_UNSEEN else typical), strict=True)
    accuracy, unaided = _accuracy(task, examples, logits), None
    if zero_shot:
        shortlist = zero_shot.shortlist
        cuts = bool(shortlist and len(shortlist.worded) > shortlist.size)
        sample = examples[: _ZERO_SHOT_EXAMPLES // (1 + cuts)]
        unaided = _accuracy(task, sample, _logits(zero_shot, sample))
    found = estimate(accuracy, len(examples), accuracy if unaided is None else unaided, left_out)
    if left_out == 1:
        notices.warning("no example has another to learn from, so the estimate is zero-shot's")
        return Review(found, unaided, len(examples), [], [])
    _report_chance(task, examples, found)
    return Review(found, unaided, len(examples), *_mistakes(task, list(firsts.values())))


def _report_chance(task: Task, examples: Sequence[Example], found: Estimate) -> None:
    if task.fixed_answers() is None:
        chance = float(np.mean([one.right.mean() for one in examples]))
    else:
        chance = max(Counter(one.right.tobytes() for one in examples).values()) / len(examples)
    if found.interval[0] <= chance:
        notices.warning(
            "%s: it is right on %.0f%% of its held-out examples, and guessing on %.0f%%. Add "
            "examples, say what each label means, or try a stronger model, such as deberta-large",
            "this model is no better than chance"
            if found.accuracy <= chance
            else "the examples cannot show that this model is better than chance",
            *(100 * found.accuracy, 100 * chance),
        )


def estimate(accuracy: float, count: int, zero_shot: float, left_out: float) -> Estimate:
    """Wilson's interval, with room above for what the held-out fits lacked.

    Each example teaches less than the one before, so the share `left_out` of them adds at most
    that share of the gain, and mends at most that share of the mistakes.
    """
    low, high = wilson(accuracy, count, _LEVEL)
    unseen = np.clip(accuracy - zero_shot, 0, 1 - accuracy) * left_out / max(1 - left_out, 0.5)
    return Estimate(accuracy, (float(low), min(1.0, float(high + unseen))))


def lowered(found: Review, losses: np.ndarray) -> Review:
    """For a model that loses so much of the accuracy on each of a sample of texts."""
    accuracy, (low, high) = found.estimate
    # Half a loss more than was seen, so that a few texts that all agree are not taken for proof.
    margin = _DEVIATIONS * np.sqrt((losses.var() + 0.25 / len(losses)) / len(losses))
    gaps = -np.hypot(accuracy - low, margin), 0.0, np.hypot(high - accuracy, margin)
    low, accuracy, high = np.clip(accuracy - losses.mean() + np.array(gaps), 0, 1).tolist()
    return found._replace(estimate=Estimate(accuracy, (low, high)))


@without_notices()
def _logits(model: FittedModel, examples: Sequence[Example]) -> list[np.ndarray]:
    found = zip(model.predict_batch([row.features for row in examples]), examples, strict=True)
    return [own.logits if isinstance(own, Prediction) else 0.0 * row.right for own, row in found]


def _marked(marks: np.ndarray) -> list[int]:
    return list(np.flatnonzero(marks).tolist())


def _is_right(task: Task, example: Example, logits: np.ndarray) -> bool:
    picked = chosen(logits, task.multi_label)
    return bool(
        (picked == example.right).all() if task.multi_label else example.right[picked].any()
    )


def _accuracy(task: Task, examples: Sequence[Example], logits: Sequence[np.ndarray]) -> float:
    return float(np.mean([_is_right(task, *row) for row in zip(examples, logits, strict=True)]))


def _mistakes(
    task: Task, held_out: Sequence[tuple[Example, np.ndarray]]
) -> tuple[list[tuple[Answer, Answer, int]], list[Doubt]]:
    confused: Counter[tuple[int, int]] = Counter()
    doubts, classes = [], task.fixed_answers()
    taught = Counter(n for example, _ in held_out for n in _marked(example.right))
    for example, row in held_out:
        if _is_right(task, example, row):
            continue
        right, picked = example.right, chosen(row, task.multi_label)
        belief = probabilities(row, task.multi_label)
        missed, extra = _marked(right & ~picked), _marked(picked & ~right)
        confused.update((one, other) for one in missed for other in extra)
        own = np.where(right, belief, 1 - belief).min() if task.multi_label else belief[right].sum()
        # Without its only example, a class says nothing of that example.
        is_sole = classes and any(taught[n] == 1 for n in missed)
        if own < _DOUBT and example.place >= 0 and not is_sole:
            answers = example.features.answers
            sides = ([json_label(answers[n]) for n in _marked(x)] for x in (right, picked))
            label, likelier = (side if task.multi_label else side[0] for side in sides)
            doubts.append(Doubt(int(example.place), label, likelier, float(own)))
    return [
        (json_label(classes[one]), json_label(classes[other]), count)
        for (one, other), count in sorted(confused.items(), key=lambda x: (-x[1], x[0]))[:_LISTED]
        if classes
    ], sorted(doubts, key=lambda doubt: doubt.probability)[:_LISTED]
