"""A zero-shot solver and some examples → a fitted solver."""

from collections.abc import Callable, Sequence

import numpy as np

from ufo_jax.data.episodes import ALLOWED, EpisodeSizes, Pool
from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.examples import Examples, key_of, label_members
from ufo_jax.fitting.solver import OnDemand, Solver, pairs_of, task_pairs
from ufo_jax.models.family import Architecture
from ufo_jax.predictors.base import Lesson, Remembered, Teaching, json_label
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.tasks.base import ENTAILMENT, NOT_ENTAILMENT, Answer, Item, Task, task_name
from ufo_jax.tasks.classification import by_text_alone
from ufo_jax.training.adapt import adapt
from ufo_jax.training.loop import LoopOptions
from ufo_jax.training.recipes import Recipe, default_recipe

_REMEMBERED = 20_000  # Of more examples than this, a sample is kept, and none can be added.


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
    lessons = lessons_of(task, examples)
    memory = _memory(lessons, examples.labels, teaching.seed)
    start.check_language([example.premise for example in memory])
    fitted = start.predictor.fit(task, lessons, teaching)
    return Solver(task, fitted, memory, start.told_of_language)


def lessons_of(task: Task, examples: Examples) -> list[Lesson]:
    """Copies of an example take the place of the first, so that they are held out together."""
    places: dict[tuple[str, str], int] = {}
    return [
        _lesson(task, item, label, places.setdefault((key_of(task, item), repr(label)), place))
        for item, label, place in zip(*examples, strict=True)
    ]


def _lesson(task: Task, item: Item, label: Answer, place: int) -> Lesson:
    if by_text_alone(task):
        marked = np.zeros(len(task.hypotheses), bool)
        marked[task.positions(label)] = True
        classes = OnDemand(len(marked), lambda n: ENTAILMENT if marked[n] else NOT_ENTAILMENT)
        return Lesson(item, pairs_of(task, item), classes, marked, place)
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
        lesson = lessons[index]
        entailed = (n for n, target in enumerate(lesson.targets) if target == ENTAILMENT)
        pair = lesson.pairs[next(entailed, 0)]
        item = lesson.item if len(lessons) <= _REMEMBERED else None
        memory.append(Remembered(pair.premise, pair.hypothesis, json_label(labels[index]), item))
    return memory
