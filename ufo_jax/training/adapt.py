"""Labelled pairs in, trained weights out."""

import dataclasses
from collections.abc import Callable, Sequence

import jax
import numpy as np

from ufo_jax.data.episodes import ALLOWED, EMPTY_POOL, Episodes, Pool
from ufo_jax.data.tokens import Tokenizer
from ufo_jax.data.windows import cut_pairs
from ufo_jax.inference.encoder import Adaptation
from ufo_jax.inference.standardizer import Standardizer
from ufo_jax.models import matching
from ufo_jax.models.family import Params
from ufo_jax.models.heads import Head
from ufo_jax.runtime.jax_encoder import JaxEncoder
from ufo_jax.tasks.base import NOT_ENTAILMENT, Pair
from ufo_jax.training.loop import LoopOptions, train
from ufo_jax.training.recipes import Recipe
from ufo_jax.training.source_only import is_shared, train_once
from ufo_jax.training.step import Setup

SOURCE_LENGTH = 128  # The paper's.
PROTOTYPE_PAIRS = 64  # The most pairs of a class in a final prototype.


def source_pool(
    tokenizer: Tokenizer, max_length: int, pairs: Sequence[Pair], labels: Sequence[str]
) -> Pool:
    readings = cut_pairs(tokenizer, pairs, min(SOURCE_LENGTH, max_length))
    return Pool([reading.sequences[0] for reading in readings], labels, [])


def adapt(
    encoder: JaxEncoder,
    recipe: Recipe,
    source: Pool,
    target: Pool,
    seed: int,
    options: LoopOptions,
    dev_score: Callable[[JaxEncoder], float] | None = None,
) -> JaxEncoder:
    """Train by `recipe`. With `dev_score`, keep the step that it rates highest."""
    if not (recipe.sizes.source_support or recipe.sizes.source_queries):
        source = EMPTY_POOL
    head = Head(recipe.head, NOT_ENTAILMENT in target.labels, feature=recipe.feature)
    setup = Setup(encoder.runner.architecture, recipe, head)
    episodes = Episodes(source, target, recipe.sizes, seed)
    constants = {}
    if head.feature == "means":
        # The loss reads these, so they must not hang on what other runs left in the cache.
        repeatable = dataclasses.replace(encoder, cache=options.shared_cache)
        means = repeatable.summaries([target.tokens[n] for n in _sample(target, seed)]).means
        constants["standard"] = Standardizer.of(means)._asdict()

    def with_weights(params: Params) -> JaxEncoder:
        frozen = {"relative"} if head.kind == "classifier" else {"relative", "classifier"}
        params = {part: weights for part, weights in params.items() if part not in frozen}
        params = _partway(encoder.runner.backbone.params, params, recipe.kept_change)
        prototypes = np.zeros((6, setup.architecture.width), np.float32)
        adaptation = Adaptation(dataclasses.asdict(head), setup.depth, params, prototypes)
        trained = dataclasses.replace(encoder, adaptation=adaptation)
        if head.uses_prototypes:
            prototypes[:] = _prototypes(trained, episodes, seed)
        return trained

    if dev_score is not None:
        options = dataclasses.replace(options, dev_score=lambda new: dev_score(with_weights(new)))
    if is_shared(recipe, options):
        return with_weights(train_once(setup, encoder.runner, episodes, seed, options))
    return with_weights(train(setup, encoder.runner, episodes, seed, options, constants))


def _partway(start: Params, trained: Params, share: float) -> Params:
    """The checkpoint's own parts, `share` of the way to their trained values."""
    if share == 1:
        return trained
    return trained | {
        part: jax.tree.map(lambda old, new: old + share * (new - old), start[part], trained[part])
        for part in trained.keys() & start.keys()
    }


def _sample(target: Pool, seed: int) -> list[int]:
    random = np.random.default_rng(seed)
    return [
        index
        for members in target.by_label.values()
        for index in random.permutation(members)[:PROTOTYPE_PAIRS].tolist()
    ]


def _prototypes(encoder: JaxEncoder, episodes: Episodes, seed: int) -> np.ndarray:
    """Equation 1 under the trained weights, without dropout."""
    source, target = episodes.source, episodes.target
    chosen = _sample(target, seed)
    tokens = [source.tokens[index] for index in episodes.source_support]
    tokens += [target.tokens[index] for index in chosen]
    membership = [np.pad(ALLOWED[source.labels[i]], (0, 3)) for i in episodes.source_support]
    membership += [np.pad(ALLOWED[target.labels[index]], (3, 0)) for index in chosen]
    vectors = encoder.vectors(encoder.summaries(tokens))
    return np.asarray(matching.prototypes(*matching.class_sums(vectors, np.array(membership))))
