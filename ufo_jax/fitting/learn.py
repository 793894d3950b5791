"""Chooses what a user's fit is: `fit` alone, or within self-training or distillation."""

import dataclasses
import functools
from collections.abc import Collection, Sequence
from typing import Any

from ufo_jax.errors import InputError, notices, without_notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.distillation import FEWEST_TEXTS, distil, with_more_examples
from ufo_jax.fitting.examples import LabelledItems, unlabelled_items
from ufo_jax.fitting.fit import Fit, fit
from ufo_jax.fitting.prototypes import PseudoLabels
from ufo_jax.fitting.self_training import relabelled, self_train
from ufo_jax.fitting.start import has_prototypes
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Unlabelled
from ufo_jax.store.features import FeatureStore
from ufo_jax.tasks.base import Item, Task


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

    def self_trained(
        config: FitConfig, like: FittedModel | None, texts: Sequence[Item] | Unlabelled | None
    ) -> Fit:
        def refit(first: FittedModel, guessed: PseudoLabels) -> Fit:
            return fit_examples(first.task, config=config, previous=first, pseudo_labels=guessed)

        first = fit_examples(task, config=config, previous=like)
        return self_train(first, texts, refit, config, store) if texts else first

    @without_notices()
    def student(config: FitConfig) -> FittedModel:
        frozen = FitConfig.trainable_layers
        config = dataclasses.replace(config, steps=0, source=None, trainable_layers=frozen)
        return fit_examples(task, config=config, previous=previous).model

    items = (
        None if unlabelled is None else unlabelled_items(task, unlabelled, labelled, config.seed)
    )
    kept = relabelled(previous, task) if items is None else None
    if not config.fast:
        return self_trained(config, previous, kept or items)
    if previous and kept and kept.distilled:
        return Fit(with_more_examples(student(config), previous, kept, config, store))
    if items is None or len(items) < FEWEST_TEXTS:
        if items is not None or not previous:
            notices.warning(
                "a fast model learns much of what it knows through unlabelled texts; give some "
                "hundreds with --unlabelled (unlabelled=), and it will be right more often"
            )
        return self_trained(config, previous, kept or items)
    with config.sharing_frozen_layers() as config:
        like = previous and dataclasses.replace(previous, embedder=None)
        teacher = self_trained(dataclasses.replace(config, fast=False), like, items).model
        return Fit(distil(student(config), teacher, items, config, store))
