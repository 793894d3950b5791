"""Chooses what a user's fit is: `fit` alone, or within self-training or distillation."""

import dataclasses
import functools
from collections.abc import Collection
from typing import Any

from ufo_jax.errors import InputError, notices, without_notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.distillation import FEWEST_TEXTS, distil, without_teaching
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
    items = (
        None if unlabelled is None else unlabelled_items(task, unlabelled, labelled, config.seed)
    )
    untaught = previous and without_teaching(previous)
    previous = untaught or previous
    if not config.fast:
        texts = relabelled(previous, task) if items is None else items
        return self_train(fit_examples, task, config, store, previous, texts)
    if not items or len(items) < FEWEST_TEXTS:
        if untaught:
            notices.warning(
                "this fast model has now learnt from its examples alone, so it may be slower and "
                "less accurate; give the unlabelled texts again with --unlabelled (unlabelled=)"
            )
        elif items is not None or not previous:
            notices.warning(
                "with unlabelled texts a fast model is quicker or more accurate; give some "
                "hundreds with --unlabelled (unlabelled=)"
            )
        return fit_examples(task, config=config, previous=previous)
    first = fit_examples(task, config=config, previous=previous).model
    with without_notices():  # The first fit has given them.
        full = dataclasses.replace(config, fast=False)
        teacher = self_train(fit_examples, first.task, full, store, first, items).model
    return Fit(distil(first, teacher, items, config, store))
