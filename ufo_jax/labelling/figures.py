"""Where the labelling stands. Scores come from the random sample, by fits that lacked each text."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ufo_jax.counting import LEVEL, Sample, Shares, shares_from_mean
from ufo_jax.intervals import wilson
from ufo_jax.labelling.ledger import Labels, Mark, Marks
from ufo_jax.labelling.lessons import Guess, Lesson
from ufo_jax.labelling.pool import Pool
from ufo_jax.labelling.queries import FIRST_DRAWN, class_sizes
from ufo_jax.labelling.scheme import NotReady
from ufo_jax.tasks.labels import listing

_CURVE_POINTS = 1 / 8, 1 / 4, 1 / 2, 3 / 4
_FEWEST_FOR_ADVICE, _FEWEST_OF_A_CLASS = 20, 5
_SMALL_GAIN = 0.05
_DOUBTED_FROM = 0.5  # The model's confidence in another answer


class Score(NamedTuple):
    """Accuracy or, in extraction, F1, with its 90% interval, from so many sampled rows."""

    value: float
    low: float
    high: float
    rows: int


def score(
    guesses: Mapping[str, Guess], labels: Labels, sample: Sequence[str], spans: bool
) -> Score | None:
    """The interval counts texts and not spans, since the spans of one text fail together."""
    earned, possible = _points(guesses, labels, sample, spans).T
    if len(possible) < FIRST_DRAWN or not possible.any():
        return None
    value = float(earned.sum() / possible.sum())
    return Score(value, *interval(value, int((possible > 0).sum())), len(possible))


def interval(value: float, rows: int) -> tuple[float, float]:
    """Wilson's, with the continuity correction.

    The held-out fits share most of their examples, so their errors are not independent. Without
    the correction it covered in only 80% of simulated runs.
    """
    low, high = max(value - 0.5 / rows, 0), min(value + 0.5 / rows, 1)
    return wilson(low, rows, LEVEL)[0], wilson(high, rows, LEVEL)[1]


def _points(
    guesses: Mapping[str, Guess], labels: Labels, sample: Sequence[str], spans: bool
) -> np.ndarray:
    """[rows, 2], each one's points earned and possible."""
    marked = labels.marked()
    both = [(marked[key], guesses[key].marks) for key in sample if key in guesses]
    points = [(2 * len(a & b), len(a) + len(b)) if spans else (a == b, 1) for a, b in both]
    return np.array(points, float).reshape(-1, 2)


class Curve(NamedTuple):
    points: Sequence[tuple[int, Score]]  # By the number of labels learnt from
    gain: tuple[float, float] | None  # The interval of what the later half of the labels added


def learning_curve(
    lesson: Lesson,
    keys: Sequence[str],
    sample: Sequence[str],
    learn: Callable[[Labels, Sequence[str]], Lesson],
) -> Curve:
    """Fits to the earliest of `keys`, all scored on the same sample so as to be comparable."""
    labels, spans = lesson.labels, lesson.model.task.kind == "extraction"
    sample, guesses = (
        [key for key in sample if key in lesson.held_out],
        {len(keys): lesson.held_out},
    )
    for size in {int(share * len(keys)) for share in _CURVE_POINTS} - {0, 1}:
        try:
            earlier = learn(labels, keys[:size])
        except NotReady:  # So few labels could not yet be learnt from.
            continue
        later = list(set(sample) - set(keys[:size]))
        found = earlier.guess([labels.entries[key].item for key in later])
        guesses[size] = {**earlier.held_out, **dict(zip(later, found, strict=True))}
    scores = ((size, score(guesses[size], labels, sample, spans)) for size in sorted(guesses))
    points, half = [(size, found) for size, found in scores if found], guesses.get(len(keys) // 2)
    if not (points and half):
        return Curve(points, None)
    sample = [key for key in sample if key in half]
    before, after = (_points(own, labels, sample, spans) for own in (half, lesson.held_out))
    return Curve(points, _gain(before, after))


def _gain(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """Paired by row. It allows for one more changed answer, since none at all is no proof."""
    values = [earned.sum() / max(possible.sum(), 1) for earned, possible in (before.T, after.T)]
    errors = [
        (points[:, 0] - value * points[:, 1]) / max(points[:, 1].sum(), 1)
        for points, value in zip((before, after), values, strict=True)
    ]
    variance = ((errors[1] - errors[0]) ** 2).sum() + 1 / max(len(before), 1) ** 2
    margin = NormalDist().inv_cdf((1 + LEVEL) / 2) * variance**0.5
    return float(values[1] - values[0] - margin), float(values[1] - values[0] + margin)


def advice(labels: Labels, sampled: int, gain: tuple[float, float] | None) -> tuple[str, str]:
    """A headline, and the reason for it."""
    sizes = class_sizes(labels)
    if few := [own.name for id_, own in labels.classes.items() if sizes[id_] < _FEWEST_OF_A_CLASS]:
        return "More labels will help", (
            f"There are fewer than {_FEWEST_OF_A_CLASS} labels of {listing(few)}. Search for such "
            "texts under Explore, or merge a class that the file hardly has."
        )
    if gain is None or sampled < _FEWEST_FOR_ADVICE:
        return "It is too early to tell", (
            f"The random sample has {sampled} texts, and {_FEWEST_FOR_ADVICE} give a first idea. "
            "Keep labelling."
        )
    low, high = (round(100 * end) for end in gain)
    change = f"The later half of your labels changed the score by {low:+d} to {high:+d} points."
    if gain[0] > 0:
        return "More labels will help", f"{change} It is still rising, so keep going."
    if gain[1] <= _SMALL_GAIN:
        return "More labels will help little", (
            f"{change} Finish now or, if the score is too low, review the doubtful labels and "
            "describe or merge the classes that get confused."
        )
    return "More labels may help", (
        f"{change} The random sample is too small to say more. If the score is good enough for "
        "you, finish; if not, keep labelling."
    )


def _mistakes(lesson: Lesson) -> list[tuple[str, Marks, Guess]]:
    marked = lesson.labels.marked()
    return [(key, marked[key], g) for key, g in lesson.held_out.items() if g.marks != marked[key]]


def confusions(lesson: Lesson) -> Counter[tuple[int, int]]:
    """How often a class was taken for another, among all of the labelled texts."""
    return Counter(
        (missed.label, extra.label)
        for _, marks, guess in _mistakes(lesson)
        for missed, extra in itertools.product(marks - guess.marks, guess.marks - marks)
        if missed[1:] == extra[1:]
    )


def doubted(lesson: Lesson) -> list[str]:
    """The likeliest slips first.

    Texts that were drawn at random are left out: changing only those on which the model differs
    would flatter it. So is a class's only example, without which the model knows nothing of it.
    """
    entries, sizes = lesson.labels.entries, class_sizes(lesson.labels)
    return [
        key
        for key, marks, guess in sorted(_mistakes(lesson), key=lambda found: -found[2].confidence)
        if guess.confidence >= _DOUBTED_FROM and entries[key].source not in ("random", "checked")
        if all(sizes[mark.label] > 1 for mark in marks - guess.marks)
    ]


def shares(lesson: Lesson, pool: Pool) -> Shares | None:
    """In the order of `lesson.ids`. The model's part is from the random rows that it has scored."""
    scored = list(itertools.takewhile(bool, map(lesson.find, pool.order)))
    marked, held_out = lesson.labels.marked(), lesson.held_out
    drawn = [key for key in pool.sample(lesson.labels)[: len(scored)] if key in held_out]
    if len(drawn) < min(FIRST_DRAWN, len(pool.order)):
        return None
    truths = np.array([[Mark(id_) in marked[key] for id_ in lesson.ids] for key in drawn], float)
    return shares_from_mean(
        np.mean([guess.chances for guess in scored if guess], 0),
        len(scored),
        Sample(np.array([held_out[key].chances for key in drawn]), truths),
        multi_label=lesson.model.task.multi_label,
        within=len(scored) == len(pool.order),
    )
