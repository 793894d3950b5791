"""A zero-shot solver and some examples → an adapted, calibrated solver."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.episodes import ALLOWED, EpisodeSizes, Pool
from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.solving import calibration
from ufo_jax.solving.blend import Blend, fit_weights, name_vectors
from ufo_jax.solving.examples import Examples, fixed_answers, label_members
from ufo_jax.solving.solver import Remembered, Solver, task_pairs, task_scores
from ufo_jax.solving.text_prototypes import ClassMeans
from ufo_jax.tasks import Entailment, MultipleChoice
from ufo_jax.tasks.base import ENTAILMENT, Pair, Task, entailment_log_odds
from ufo_jax.tasks.items import plain
from ufo_jax.training.adapt import adapt
from ufo_jax.training.loop import LoopOptions
from ufo_jax.training.recipes import Ranking, Recipe

_CALIBRATION_PAIRS = 480
_REMEMBERED = 512


class Lesson(NamedTuple):
    """One example as entailment. `asked` says which of the task's pairs these are."""

    asked: Sequence[int]
    pairs: Sequence[Pair]
    targets: Sequence[str]


def pairs_per_pass(task: Task, examples: Examples) -> int:
    """How many pairs one pass over the examples trains on, judged from the first."""
    each = min(len(task.pairs(examples.items[0])), EpisodeSizes().pairs_per_item)
    return each * len(examples.items)


def ranking_of(task: Task) -> Ranking:
    """How the task compares an item's pairs, so that training can compare them likewise."""
    if isinstance(task, Entailment) or getattr(task, "multi_label", False):
        return "none"
    return "margin" if isinstance(task, MultipleChoice) else "log_odds"


def fit(
    solver: Solver,
    examples: Examples,
    recipe: Recipe,
    source: Pool,
    seed: int,
    options: LoopOptions,
    *,
    calibrate: bool = True,
    dev_score: Callable[[Scorer], float] | None = None,
) -> Solver:
    lessons = [_lesson(solver.task, examples, index) for index in range(len(examples.items))]
    memory = _memory(lessons, examples, seed)
    blend, means = solver.blend, None
    if blend:
        means = _class_means(blend, lessons)
        blend = dataclasses.replace(blend, prototypes=means.prototypes())
        lessons = [_shortlisted(blend, means, one, lessons[one]) for one in range(len(lessons))]
    target = _target_pool(solver.scorer, lessons, examples.places)
    adapted = solver.scorer
    starts_zero_shot = calibrate or recipe.head == "anchored"
    if target.items and (not starts_zero_shot or (recipe.steps and _has_contrast(target))):
        adapted = adapt(solver.scorer, recipe, source, target, seed, options, dev_score)
    fitted = Solver(solver.task, adapted, blend=blend, memory=memory)
    if not calibrate:
        return fitted

    sample = _calibration_sample(lessons, seed)
    lessons = [lessons[index] for index in sample]
    right = [_right_answers(solver.task, examples, index) for index in sample]
    unseen = _log_probs(solver.scorer, lessons)
    scale = 1 / _sharpening(fitted, lessons, unseen)
    if blend and means:
        similarity = means.held_out_similarity[sample]
        log_odds = [
            _held_out_log_odds(blend, *row) for row in zip(lessons, unseen, similarity, strict=True)
        ]
        weights = fit_weights(np.array(log_odds), similarity, np.array(right), solver.multi_label)
        fitted = dataclasses.replace(fitted, blend=dataclasses.replace(blend, weights=weights))
    else:
        scores = [
            task_scores(solver.task, examples.items[index], log_probs)
            for index, log_probs in zip(sample, unseen, strict=True)
        ]
        kept_change = recipe.kept_change if adapted.adaptation else 0.0
        scale *= calibration.fit_scale(scores, right, solver.multi_label, kept_change)
    return dataclasses.replace(fitted, scale=scale)


def _sharpening(fitted: Solver, lessons: Sequence[Lesson], unseen: Sequence[np.ndarray]) -> float:
    """What training does to the examples' scores reaches new items only through shared labels."""
    pair_a_label = fitted.multi_label or any(len(lesson.pairs) > 1 for lesson in lessons)
    if not (pair_a_label and fixed_answers(fitted.task)):
        return 1.0
    before, after = (
        [entailment_log_odds(row) for row in rows]
        for rows in (unseen, _log_probs(fitted.scorer, lessons))
    )
    return calibration.sharpening(before, after, fitted.multi_label)


def _has_contrast(target: Pool) -> bool:
    """Pairs that are all alike would only teach the model to give their answer to everything."""
    if len(set(target.labels)) > 1:
        return True
    notices.warning(
        "every example has the same kind of answer, so the entailment model stays zero-shot; "
        "add an example with another answer"
    )
    return False


def _lesson(task: Task, examples: Examples, index: int) -> Lesson:
    pairs = task_pairs(task, examples.items[index])
    targets = list(task.targets(examples.items[index], examples.labels[index]))
    if len(targets) != len(pairs) or not set(targets) <= ALLOWED.keys():
        raise InputError(
            f"{type(task).__name__}.targets gave {targets} for {len(pairs)} pairs; "
            f"return one of {', '.join(ALLOWED)} for each pair"
        )
    return Lesson(range(len(pairs)), pairs, targets)


def _right_answers(task: Task, examples: Examples, index: int) -> np.ndarray:
    label = examples.labels[index]
    right = label_members(label) if getattr(task, "multi_label", False) else [label]
    return np.array([answer in right for answer in task.answers(examples.items[index])])


def _memory(lessons: Sequence[Lesson], examples: Examples, seed: int) -> list[Remembered]:
    memory = []
    for index in sorted(np.random.default_rng(seed).permutation(len(lessons))[:_REMEMBERED]):
        lesson, label = lessons[index], plain(examples.labels[index])
        pair = lesson.pairs[int(np.argmax(np.array(lesson.targets) == ENTAILMENT))]
        storable = label if isinstance(label, str | int | float | list) else str(label)
        memory.append(Remembered(pair.premise, pair.hypothesis, storable))
    return memory


def _class_means(blend: Blend, lessons: Sequence[Lesson]) -> ClassMeans:
    embeddings = blend.encoder.embed([lesson.pairs[0].premise for lesson in lessons])
    membership = np.array([[target == ENTAILMENT for target in one.targets] for one in lessons])
    return ClassMeans(
        np.array([embedding.vector for embedding in embeddings]),
        membership.astype(np.float32),
        name_vectors(blend.task, blend.encoder),
    )


def _shortlisted(blend: Blend, means: ClassMeans, index: int, lesson: Lesson) -> Lesson:
    """The pairs that prediction would ask about this example, and its right ones."""
    right = np.flatnonzero(means.membership[index] * blend.task.meaningful)
    asked = np.union1d(blend.shortlist(means.held_out_similarity[index]), right).tolist()
    return Lesson(asked, [lesson.pairs[i] for i in asked], [lesson.targets[i] for i in asked])


def _held_out_log_odds(
    blend: Blend, lesson: Lesson, log_probs: np.ndarray, similarity: np.ndarray
) -> np.ndarray:
    shortlist = blend.shortlist(similarity)
    return blend.spread(shortlist, entailment_log_odds(log_probs[np.isin(lesson.asked, shortlist)]))


def _target_pool(scorer: Scorer, lessons: Sequence[Lesson], places: Sequence[int]) -> Pool:
    """A long premise trains on the window that decides it zero-shot."""
    tokens: list[np.ndarray] = []
    items = []
    for lesson, place in zip(lessons, places, strict=True):
        try:
            readings = scorer.read(lesson.pairs)
        except ItemError as error:
            raise ItemError(place, error.reason) from None
        if readings:
            items.append(range(len(tokens), len(tokens) + len(readings)))
        if any(len(reading.sequences) > 1 for reading in readings):
            tokens += [score.tokens for score in scorer.score(lesson.pairs, readings)]
        else:
            tokens += [reading.sequences[0] for reading in readings]
    return Pool(tokens, [target for lesson in lessons for target in lesson.targets], items)


def _calibration_sample(lessons: Sequence[Lesson], seed: int) -> list[int]:
    order = np.random.default_rng(seed).permutation(len(lessons))
    pairs = np.cumsum([max(1, len(lessons[index].pairs)) for index in order])
    return order[: max(1, np.searchsorted(pairs, _CALIBRATION_PAIRS, "right"))].tolist()


def _log_probs(scorer: Scorer, lessons: Sequence[Lesson]) -> list[np.ndarray]:
    groups = [lesson.pairs for lesson in lessons]
    scores = scorer.score([pair for pairs in groups for pair in pairs])
    flat = np.array([score.log_probs for score in scores]).reshape(-1, 3)
    return np.split(flat, np.cumsum([len(pairs) for pairs in groups])[:-1])
