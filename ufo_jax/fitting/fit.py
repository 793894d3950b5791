"""A zero-shot solver and some examples → a fitted solver."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ufo_jax.data.episodes import ALLOWED, EpisodeSizes, Pool
from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.examples import Examples, label_members
from ufo_jax.fitting.solver import Solver, task_pairs
from ufo_jax.models.family import Architecture
from ufo_jax.predictors.base import Lesson, Remembered, Teaching
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import ENTAILMENT, NOT_ENTAILMENT, Answer, Item, Pair, Task, task_name
from ufo_jax.tasks.items import plain
from ufo_jax.training.adapt import adapt
from ufo_jax.training.loop import LoopOptions
from ufo_jax.training.recipes import Recipe, default_recipe

_REMEMBERED = 512  # The most examples that are kept for explanations.

T = TypeVar("T")


class _OnDemand(Sequence[T]):
    """With thousands of labels, a pair for each label of each example would fill the memory."""

    def __init__(self, size: int, make: Callable[[int], T]) -> None:
        self._indices, self._make = range(size), make

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return list(map(self._make, chosen)) if isinstance(index, slice) else self._make(chosen)


def pairs_per_pass(task: Task, examples: Examples) -> int:
    """How many pairs one pass over the examples trains on, judged from the first."""
    each = min(len(task.pairs(examples.items[0])), EpisodeSizes().pairs_per_item)
    return each * len(examples.items)


def recipe_for(task: Task, examples: Examples, architecture: Architecture) -> Recipe:
    ranking = "none" if task.multi_label else task.pair_ranking
    counts = len(examples.items), pairs_per_pass(task, examples)
    return default_recipe(architecture, *counts, ranking)


def trainer(
    recipe: Recipe,
    source: Pool,
    seed: int,
    options: LoopOptions,
    dev_score: Callable[[Scorer], float] | None = None,
) -> Callable[[Scorer, Pool], Scorer]:
    def train(scorer: Scorer, target: Pool) -> Scorer:
        if recipe.needs_contrast and len(set(target.labels)) == 1:
            # They would only teach the model to give their answer to everything.
            notices.warning(
                "every example has the same kind of answer, so the entailment model stays "
                "zero-shot; add an example with another answer"
            )
            return scorer
        return adapt(scorer, recipe, source, target, seed, options, dev_score)

    return train


def fit(start: Solver, examples: Examples, teaching: Teaching) -> Solver:
    task = start.task
    lessons = [_lesson(task, *example) for example in zip(*examples, strict=True)]
    memory = _memory(lessons, examples.labels, teaching.seed)
    start.check_language([example.premise for example in memory])
    fitted = start.predictor.fit(task, lessons, teaching)
    return Solver(task, fitted, memory, start.told_of_language)


def _lesson(task: Task, item: Item, label: Answer, place: int) -> Lesson:
    if type(task) is Classification:  # A subclass may word its own pairs.
        text, hypotheses, size = task.text(item), task.hypotheses, len(task.hypotheses)
        marked = np.zeros(size, bool)
        marked[task.positions(label)] = True
        claims = _OnDemand(size, lambda n: Pair(text, hypotheses[n]))
        classes = _OnDemand(size, lambda n: ENTAILMENT if marked[n] else NOT_ENTAILMENT)
        return Lesson(item, claims, classes, marked, place)
    pairs, targets = task_pairs(task, item), list(task.targets(item, label))
    if len(targets) != len(pairs) or not set(targets) <= ALLOWED.keys():
        raise InputError(
            f"{task_name(task)}.targets gave {targets} for {len(pairs)} pairs; "
            f"return one of {', '.join(ALLOWED)} for each pair"
        )
    named = label_members(label) if task.multi_label else [label]
    right = np.array([answer in named for answer in task.answers(item)])
    return Lesson(item, pairs, targets, right, place)


def _memory(lessons: Sequence[Lesson], labels: Sequence[Answer], seed: int) -> list[Remembered]:
    memory = []
    for index in sorted(np.random.default_rng(seed).permutation(len(lessons))[:_REMEMBERED]):
        lesson, label = lessons[index], plain(labels[index])
        entailed = (n for n, target in enumerate(lesson.targets) if target == ENTAILMENT)
        pair = lesson.pairs[next(entailed, 0)]
        storable = label if isinstance(label, str | int | float | list) else str(label)
        memory.append(Remembered(pair.premise, pair.hypothesis, storable))
    return memory
