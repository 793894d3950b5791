"""Each row of the paper's Table 1 as a preset of `FitConfig`, in the paper's settings or ours."""

import dataclasses
import math

from ml_collections import ConfigDict

from ufo_jax.data.source import load_source
from ufo_jax.errors import InputError
from ufo_jax.experiments import extraction
from ufo_jax.experiments.config import (
    AUTHORS_LOSS_TASKS,
    FROM_LANGUAGE_MODEL,
    PROBED,
    RECIPE_OVERRIDES,
    UNTRAINED,
)
from ufo_jax.experiments.datasets import Dataset, conversion_of
from ufo_jax.experiments.paper_settings import FULL_SHOT_PAIRS, PAPER, paper_recipe
from ufo_jax.experiments.spans import SpanScorer
from ufo_jax.fitting.config import FitConfig, Plan
from ufo_jax.fitting.tuning import pairs_per_pass, recipe_for
from ufo_jax.models.backbone import has_nli_head, load_backbone
from ufo_jax.pretrained import hub
from ufo_jax.tasks import Extraction
from ufo_jax.training.recipes import Recipe

_NO_SOURCE = {"source_support": 0, "source_queries": 0}
_FULL_SHOT_EPOCHS = 3


def zero_shot_preset(config: ConfigDict) -> FitConfig | None:
    """What the method is set beside. None where `model` has no NLI head, or plays no part."""
    if config.method in FROM_LANGUAGE_MODEL and (
        config.method == "spans" or not has_nli_head(hub.locate(config.model).folder)
    ):
        return None
    return _common(config)


def preset(config: ConfigDict, dataset: Dataset) -> FitConfig:
    if isinstance(dataset.task, Extraction):
        extraction.check_config(config)
        return _common(config)
    found = dataclasses.replace(_common(config), calibrates=_calibrates(config))
    if config.method in FROM_LANGUAGE_MODEL:
        found = dataclasses.replace(found, model=_language_model(config), role="language_model")
    if config.method == "spans":
        if config.precision == "int8":
            raise InputError("method spans reads token states, which int8 lacks; use float32")
        found = dataclasses.replace(found, scorer=SpanScorer)
    if config.method in UNTRAINED:
        return found
    recipe = _recipe(config, dataset, load_backbone(found.model, found.role).architecture.width)
    replays = recipe.sizes.source_support or recipe.sizes.source_queries
    source = load_source(config.source, config.data_dir) if replays else ([], [])
    return dataclasses.replace(found, plan=Plan(recipe, source))


def _common(config: ConfigDict) -> FitConfig:
    paper = conversion_of(config) == "paper"
    length = config.max_length or (PAPER[config.task].length if paper else None)
    return FitConfig(
        *(config.model, config.seed),
        steps=0,  # Any fine-tuning is a plan's.
        max_length=length,
        precision=config.precision,
        cut=paper,
        reviews=False,
        prefers_jax=True,
    )


def _language_model(config: ConfigDict) -> str:
    if config.language_model or not has_nli_head(hub.locate(config.model).folder):
        return str(config.language_model or config.model)
    size = "large" if load_backbone(config.model).architecture.width >= 1024 else "base"
    return f"FacebookAI/roberta-{size}"


def _calibrates(config: ConfigDict) -> bool:
    """Whether the examples also solve for a probe, or for the weights of a blend."""
    if config.method in PROBED and config.probe is not None:
        return bool(config.probe)
    return config.recipe == "default" and config.method in ("ufo", "probe")


def _recipe(config: ConfigDict, dataset: Dataset, width: int) -> Recipe:
    pairs = pairs_per_pass(dataset.task, dataset.examples)
    if config.recipe == "paper":
        recipe = paper_recipe(config.method, config.task, pairs, config.k == -1)
    else:
        recipe = _our_recipe(config.method, recipe_for(dataset.task, dataset.examples, width))
        if config.k == -1 and config.method != "protonet":
            steps = math.ceil(_FULL_SHOT_EPOCHS * pairs / FULL_SHOT_PAIRS)
            rate = recipe.learning_rate / 3  # A long run needs less than a dozen steps do.
            recipe = recipe.updated(
                steps=steps,
                learning_rate=rate,
                target_pairs=FULL_SHOT_PAIRS,
                dropout=0.1,
            )
    overrides = {field: config[field] for field in RECIPE_OVERRIDES}
    if recipe.head in ("classifier", "spans"):  # They have no prototypes.
        overrides["feature"] = "first_token"
    if recipe.head == "spans":  # Source pairs have no mentions to mark.
        overrides |= _NO_SOURCE
    if config.task not in AUTHORS_LOSS_TASKS:
        del overrides["authors_loss"]
    return recipe.updated(trainable_layers=config.trainable_layers, **overrides)


def _our_recipe(method: str, ufo: Recipe) -> Recipe:
    """The baselines keep all of UFO-Entail's schedule and loss that they can use."""
    if method == "ufo":
        return ufo
    if method == "protonet":
        return ufo.updated(
            head="nearest",
            target_pairs=0,
            leave_one_out=False,
            ranking="none",
            feature="first_token",
            needs_contrast=False,
        )
    if method == "stilts":
        return ufo.without_block()
    # A fresh head has everything to learn, and nothing to forget.
    head = "spans" if method == "spans" else "classifier"
    return ufo.without_block().updated(
        head=head, block_learning_rate=1e-3, kept_change=1.0, needs_contrast=False
    )
