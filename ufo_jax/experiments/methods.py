"""Each row of the paper's Table 1 as a recipe, in the paper's settings or in ours."""

import math
from typing import NamedTuple

from ml_collections import ConfigDict

from ufo_jax.data.episodes import EpisodeSizes
from ufo_jax.data.source import load_source
from ufo_jax.experiments.config import PROBED, RECIPE_OVERRIDES, UNTRAINED
from ufo_jax.experiments.datasets import Dataset
from ufo_jax.fitting.fit import pairs_per_pass, recipe_for
from ufo_jax.models.family import Architecture
from ufo_jax.tasks import Pair
from ufo_jax.training.recipes import Recipe


class PaperSettings(NamedTuple):
    """From the authors' released code."""

    source_queries: int
    target_queries: int
    rate: float
    steps: int
    length: int
    stilts_rate: float
    stilts_epochs: int


PAPER = {
    "rte": PaperSettings(32, 2, 1e-6, 1000, 128, 1e-6, 10),
    "scitail": PaperSettings(32, 6, 1e-4, 500, 128, 5e-7, 5),
    "mctest": PaperSettings(10, 2, 1e-4, 40, 250, 1e-6, 20),
    "gap": PaperSettings(10, 6, 1e-4, 500, 250, 1e-6, 10),
    "mnli": PaperSettings(32, 6, 1e-4, 500, 128, 1e-6, 3),
}
_NO_SOURCE = {"source_support": 0, "source_queries": 0}
_FULL_SHOT_PAIRS = 16
_FULL_SHOT_EPOCHS = 3


class Plan(NamedTuple):
    recipe: Recipe
    source: tuple[list[Pair], list[str]]


def plan_training(config: ConfigDict, dataset: Dataset, architecture: Architecture) -> Plan | None:
    """None for a method that does not train."""
    if config.method in UNTRAINED:
        return None
    recipe = _recipe(config, dataset, architecture)
    replays = recipe.sizes.source_support or recipe.sizes.source_queries
    return Plan(recipe, load_source(config.source, config.data_dir) if replays else ([], []))


def weighs(config: ConfigDict) -> bool:
    """Whether the examples also solve for a probe, or for the weights of a blend."""
    if config.method in PROBED and config.probe is not None:
        return bool(config.probe)
    return config.recipe == "default" and config.method in ("ufo", "probe")


def _recipe(config: ConfigDict, dataset: Dataset, architecture: Architecture) -> Recipe:
    pairs = pairs_per_pass(dataset.task, dataset.examples)
    if config.recipe == "paper":
        recipe = _paper_recipe(config.method, PAPER[config.task], pairs, config.k == -1)
    else:
        recipe = _our_recipe(
            config.method, recipe_for(dataset.task, dataset.examples, architecture)
        )
        if config.k == -1 and config.method != "protonet":
            steps = math.ceil(_FULL_SHOT_EPOCHS * pairs / _FULL_SHOT_PAIRS)
            rate = recipe.learning_rate / 3  # A long run needs less than a dozen steps do.
            recipe = recipe.updated(
                steps=steps,
                learning_rate=rate,
                target_pairs=_FULL_SHOT_PAIRS,
                dropout=0.1,
            )
    overrides = {field: config[field] for field in RECIPE_OVERRIDES}
    if recipe.head in ("classifier", "spans"):  # They have no prototypes.
        overrides["feature"] = "first_token"
    if recipe.head == "spans":  # Source pairs have no mentions to mark.
        overrides |= _NO_SOURCE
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


def _paper_recipe(method: str, paper: PaperSettings, pairs: int, full_shot: bool) -> Recipe:
    if method == "ufo":
        sizes = EpisodeSizes(10, paper.source_queries, 40, paper.target_queries)
        return Recipe("gated", paper.steps, paper.rate, paper.rate, sizes)
    if method == "protonet":
        return Recipe("nearest", paper.steps, 1e-6, 1e-6, EpisodeSizes(10, 32, 0))
    batch = _FULL_SHOT_PAIRS if full_shot else 4
    steps = math.ceil(paper.stilts_epochs * pairs / batch)
    rate = paper.stilts_rate
    sizes = EpisodeSizes(0, 0, batch)
    return Recipe("spans" if method == "spans" else "classifier", steps, rate, rate, sizes)
