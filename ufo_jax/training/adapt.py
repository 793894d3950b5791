"""Labelled pairs in, an adapted scorer out."""

import dataclasses
from collections.abc import Callable, Sequence

import jax
import numpy as np

from ufo_jax.data.episodes import ALLOWED, EMPTY_POOL, Episodes, Pool
from ufo_jax.data.windows import cut_pairs
from ufo_jax.models import matching
from ufo_jax.models.heads import Head
from ufo_jax.models.roberta import Params
from ufo_jax.tasks.base import NOT_ENTAILMENT, Pair
from ufo_jax.training.loop import LoopOptions, train
from ufo_jax.training.recipes import Recipe
from ufo_jax.training.scoring import Adaptation, Scorer
from ufo_jax.training.step import Setup

SOURCE_LENGTH = 128
PROTOTYPE_PAIRS = 64  # The most pairs of a class in a final prototype.


def source_pool(scorer: Scorer, pairs: Sequence[Pair], labels: Sequence[str]) -> Pool:
    length = min(SOURCE_LENGTH, scorer.max_length)
    readings = cut_pairs(scorer.encoder.backbone.tokenizer, pairs, length)
    return Pool([reading.sequences[0] for reading in readings], labels, [])


def adapt(
    scorer: Scorer,
    recipe: Recipe,
    source: Pool,
    target: Pool,
    seed: int,
    options: LoopOptions,
    dev_score: Callable[[Scorer], float] | None = None,
) -> Scorer:
    """Train by `recipe`. With `dev_score`, keep the step that it rates highest."""
    if not (recipe.sizes.source_support or recipe.sizes.source_queries):
        source = EMPTY_POOL
    head = Head(recipe.head, NOT_ENTAILMENT in target.labels)
    setup = Setup(scorer.encoder.sizes, recipe, head)
    episodes = Episodes(source, target, recipe.sizes, seed)

    def with_weights(params: Params) -> Scorer:
        params = _partway(scorer.encoder.backbone.params, params, recipe.kept_change)
        blank = Adaptation(head, setup.depth, params, np.zeros((6, setup.sizes.width), np.float32))
        trained = dataclasses.replace(scorer, adaptation=blank)
        if head.uses_prototypes:
            blank.prototypes[:] = _prototypes(trained, episodes, seed)
        return trained

    if dev_score is not None:
        options = dataclasses.replace(options, dev_score=lambda new: dev_score(with_weights(new)))
    return with_weights(train(setup, scorer.encoder, episodes, seed, options))


def _partway(start: Params, trained: Params, share: float) -> Params:
    """The checkpoint's own parts, `share` of the way to their trained values."""
    if share == 1:
        return trained
    return trained | {
        part: jax.tree.map(lambda old, new: old + share * (new - old), start[part], trained[part])
        for part in trained.keys() & start.keys()
    }


def _prototypes(scorer: Scorer, episodes: Episodes, seed: int) -> np.ndarray:
    """Equation 1 under the trained weights, without dropout."""
    source, target = episodes.source, episodes.target
    random = np.random.default_rng(seed)
    chosen = [
        index
        for members in target.by_label.values()
        for index in random.permutation(members)[:PROTOTYPE_PAIRS]
    ]
    tokens = [source.tokens[index] for index in episodes.source_support]
    tokens += [target.tokens[index] for index in chosen]
    membership = [np.pad(ALLOWED[source.labels[i]], (0, 3)) for i in episodes.source_support]
    membership += [np.pad(ALLOWED[target.labels[index]], (3, 0)) for index in chosen]
    features = scorer.features(tokens)
    return np.asarray(matching.prototypes(*matching.class_sums(features, np.array(membership))))
