"""A zero-shot solver and some examples → a fitted solver."""

from collections.abc import Callable, Sequence

import numpy as np

from ufo_jax.data.episodes import ALLOWED, EpisodeSizes, Pool
from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.examples import Examples, label_members
from ufo_jax.fitting.solver import Solver, task_pairs
from ufo_jax.models.family import Architecture
from ufo_jax.predictors.base import Lesson, Remembered, Teaching
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.tasks.base import ENTAILMENT, Answer, Item, Task, task_name
from ufo_jax.tasks.items import plain
from ufo_jax.training.adapt import adapt
from ufo_jax.training.loop import LoopOptions
from ufo_jax.training.recipes import Recipe, default_recipe

_REMEMBERED = 512  # The most examples that are kept for explanations.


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
        pair = lesson.pairs[int(np.argmax(np.array(lesson.targets) == ENTAILMENT))]
        storable = label if isinstance(label, str | int | float | list) else str(label)
        memory.append(Remembered(pair.premise, pair.hypothesis, storable))
    return memory
