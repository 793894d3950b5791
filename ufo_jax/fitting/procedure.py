"""What `UFOEntail.fit` and `partial_fit` do with their examples."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ufo_jax.data.episodes import EMPTY_POOL, Pool
from ufo_jax.data.source import load_source
from ufo_jax.errors import InputError
from ufo_jax.fitting.examples import Examples, unlabelled_queries
from ufo_jax.fitting.fit import fit, lessons_of, pairs_per_pass, recipe_for, trainer
from ufo_jax.fitting.review import review
from ufo_jax.fitting.solver import Solver
from ufo_jax.fitting.start import has_prototypes, zero_shot_solver
from ufo_jax.fitting.wording import best_worded
from ufo_jax.predictors.base import Teaching
from ufo_jax.predictors.blend import BlendPredictor
from ufo_jax.predictors.entailment import EntailmentPredictor
from ufo_jax.predictors.self_training import Unlabelled
from ufo_jax.runtime.activation_cache import MemoryCache
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.tasks import Entailment, Task
from ufo_jax.tasks.labels import listing
from ufo_jax.training.adapt import source_pool
from ufo_jax.training.loop import LoopOptions

_CACHE_BYTES = 1 << 29


class Settings(NamedTuple):
    """As `UFOEntail` has them, with a way to load its model."""

    scorer: Callable[[], Scorer]
    seed: int
    steps: int | None
    trainable_layers: int
    source: str | None
    fast: bool
    progress: bool


def fit_anew(task: Task, examples: Examples, unlabelled: Any, settings: Settings) -> Solver:
    if (settings.fast or unlabelled is not None) and not has_prototypes(task):
        what = "--fast (fast=True)" if settings.fast else "--unlabelled (unlabelled=)"
        raise InputError(
            f"{what} is for classification of a text alone, with a sentence encoder; leave it out"
        )
    seed = settings.seed
    source = None if settings.source is None else load_source(settings.source)
    with _caching(settings.scorer()) as scorer:
        task = best_worded(task, examples, EntailmentPredictor(scorer), seed)
        others = () if unlabelled is None else unlabelled_queries(task, unlabelled, examples, seed)
        train = None
        if _gains_by_tuning(task, examples) if settings.steps is None else settings.steps:
            recipe = recipe_for(task, examples, scorer.runner.architecture).updated(
                steps=settings.steps, trainable_layers=settings.trainable_layers
            )
            options = LoopOptions(progress=settings.progress, shared_cache=scorer.cache)
            if source:
                train = trainer(recipe, source_pool(scorer, *source), seed, options)
            else:
                train = trainer(recipe.without_block(), EMPTY_POOL, seed, options)
        start = zero_shot_solver(task, scorer, to_fit=True, progress=settings.progress)
        return _finished(start, examples, Teaching(train, True, seed, others), settings.fast)


def fit_again(old: Solver, task: Task, examples: Examples, settings: Settings) -> Solver:
    """Fine-tuned layers stay as they are, and so does what was made of unlabelled texts."""
    tuned, encoder = old.predictor.models
    tuned = tuned or settings.scorer()
    if tuned.runner.backbone.role != "nli":
        raise InputError("this model was not built on an NLI model, so examples cannot be added")

    def keep(scorer: Scorer, _: Pool) -> Scorer:
        return dataclasses.replace(scorer, adaptation=tuned.adaptation)

    with _caching(dataclasses.replace(tuned, adaptation=None)) as scorer:
        start = zero_shot_solver(task, scorer, encoder, to_fit=True, progress=settings.progress)
        blend, unlabelled = start.predictor, old.prototypes and old.prototypes.unlabelled
        if unlabelled and isinstance(blend, BlendPredictor):
            unlabelled = _relabelled(unlabelled, old.task, task)
            prototypes = dataclasses.replace(blend.prototypes, unlabelled=unlabelled)
            start.predictor = dataclasses.replace(blend, prototypes=prototypes)
        teaching = Teaching(keep if tuned.adaptation else None, True, settings.seed)
        return _finished(start, examples, teaching, settings.fast)


def _gains_by_tuning(task: Task, examples: Examples) -> bool:
    """Fine-tuning sets an item's pairs against each other. Text prototypes do that already."""
    if has_prototypes(task) or isinstance(task, Entailment):  # A pair's two directions agree.
        return False
    return pairs_per_pass(task, examples) > len(examples.items)


@contextlib.contextmanager
def _caching(scorer: Scorer) -> Iterator[Scorer]:
    """Training, the probe and the review all pass the examples through the frozen layers."""
    with contextlib.closing(MemoryCache(_CACHE_BYTES)) as cache:
        yield dataclasses.replace(scorer, cache=cache)


def _finished(start: Solver, examples: Examples, teaching: Teaching, fast: bool) -> Solver:
    solver, lessons = fit(start, examples, teaching), lessons_of(start.task, examples)
    if fast and isinstance(blend := solver.predictor, BlendPredictor):
        if blend.unbounded:
            labels = listing(solver.task.answers(None)[place] for place in blend.unbounded)
            raise InputError(
                f"every example has {labels}, so a fast model cannot learn where that ends; add "
                "examples without it, or leave out --fast"
            )
        solver.predictor = blend.prototypes
    solver.review = review(solver.task, start.predictor, solver.predictor, lessons, teaching.seed)
    return solver


def _relabelled(unlabelled: Unlabelled, old: Task, new: Task) -> Unlabelled:
    """Entailment was not asked about a new label, which therefore takes the mean of the others."""
    vectors, log_odds = unlabelled
    places = {label: place for place, label in enumerate(old.answers(None))}
    padded = np.hstack([log_odds, log_odds.mean(1, keepdims=True)])
    return Unlabelled(vectors, padded[:, [places.get(label, -1) for label in new.answers(None)]])
