"""Chooses what a user's fit is: `fit` alone, or within self-training or distillation."""

import dataclasses
import functools
from collections.abc import Collection
from typing import Any

from ufo_jax.data.episodes import TRAINABLE_LAYERS
from ufo_jax.errors import InputError, notices, without_notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.distillation import FEWEST_TEXTS, distil, with_more_examples
from ufo_jax.fitting.examples import LabelledItems, unlabelled_items
from ufo_jax.fitting.fit import Fit, fit
from ufo_jax.fitting.self_training import relabelled, self_train
from ufo_jax.fitting.start import has_prototypes
from ufo_jax.inference.model import FittedModel
from ufo_jax.store.features import FeatureStore
from ufo_jax.tasks.base import Task


def learn(
    task: Task,
    labelled: LabelledItems,
    config: FitConfig,
    store: FeatureStore,
    previous: FittedModel | None = None,
    *,
    suggested: Collection[int] = (),
    unlabelled: Any = None,
) -> Fit:
    """The arguments are those of `fit`. Without `unlabelled` items, those of `previous` serve."""
    if (config.fast or unlabelled is not None) and not has_prototypes(task):
        what = "--fast (fast=True)" if config.fast else "--unlabelled (unlabelled=)"
        raise InputError(
            f"{what} is for classification of a text alone, with a sentence encoder; leave it out"
        )
    fit_examples = functools.partial(fit, labelled=labelled, store=store, suggested=suggested)
    kept, items = relabelled(previous, task), None
    if unlabelled is not None:
        kept, items = None, unlabelled_items(task, unlabelled, labelled, config.seed)
    if not config.fast:
        return self_train(fit_examples, task, config, store, previous, kept or items)
    if len(items or ()) < FEWEST_TEXTS and not (kept and kept.distilled):
        if items is not None or not previous:
            notices.warning(
                "a fast model learns much of what it knows through unlabelled texts; give some "
                "hundreds with --unlabelled (unlabelled=), and it will be right more often"
            )
        return fit_examples(task, config=config, previous=previous)
    with config.sharing_frozen_layers(bool(items)) as config:
        with without_notices():
            frozen = dataclasses.replace(
                config, steps=0, source=None, trainable_layers=TRAINABLE_LAYERS
            )
            student = fit_examples(task, config=frozen, previous=previous).model
        if previous and kept:
            return Fit(with_more_examples(student, previous, kept, config, store))
        like = previous and dataclasses.replace(previous, embedder=None)
        full = dataclasses.replace(config, fast=False)
        teacher = self_train(fit_examples, task, full, store, like, items).model
        return Fit(distil(student, teacher, items or (), config, store))
