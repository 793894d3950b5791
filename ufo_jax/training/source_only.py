"""The prototypical network learns on the source alone, so a sweep's cells can share one run."""

import dataclasses

import jax
import numpy as np

from ufo_jax.data.episodes import ALLOWED, Episodes
from ufo_jax.models.family import Params
from ufo_jax.runtime import devices
from ufo_jax.runtime.activation_cache import through
from ufo_jax.runtime.runner import Runner
from ufo_jax.training.loop import LoopOptions, initial_params, train
from ufo_jax.training.recipes import Recipe
from ufo_jax.training.step import Setup


def is_shared(recipe: Recipe, options: LoopOptions) -> bool:
    """Whether the target has no say in the weights: by examples, features or a choice of step."""
    chooses_step = options.dev_score is not None and options.dev_every < recipe.steps
    sees_target = recipe.sizes.target_pairs or recipe.feature == "means" or chooses_step
    # Hosts might disagree on what their caches hold, and then wait for each other.
    return bool(options.source_cache) and not sees_target and jax.process_count() == 1


def train_once(
    setup: Setup, runner: Runner, episodes: Episodes, seed: int, options: LoopOptions
) -> Params:
    """`train`, unless the cache holds the weights that it would give."""
    unscored, source = dataclasses.replace(options, dev_score=None), episodes.source

    def flat_weights(_: object) -> list[np.ndarray]:
        trained = train(setup, runner, episodes, seed, unscored)
        return [np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(trained)])]

    labels = np.array([list(ALLOWED).index(label) for label in source.labels])
    seen = np.concatenate([labels, *source.tokens])
    device_count = len(devices.in_use()[: options.device_count])
    run = dataclasses.astuple(setup.recipe), seed, options.cache_bytes, device_count
    (flat,) = through(options.source_cache, runner.scope(f"weights {run}"), [seen], flat_weights)
    leaves, tree = jax.tree.flatten(initial_params(setup, runner, seed))
    pieces = np.split(flat, np.cumsum([leaf.size for leaf in leaves])[:-1])
    shaped = (piece.reshape(leaf.shape) for piece, leaf in zip(pieces, leaves, strict=True))
    return dict(jax.tree.unflatten(tree, shaped))
