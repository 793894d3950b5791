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
from ufo_jax.runtime.scoring import Adaptation, Scorer
from ufo_jax.tasks.base import ENTAILMENT, NOT_ENTAILMENT, Pair, entailment_log_odds
from ufo_jax.training.loop import LoopOptions, train
from ufo_jax.training.recipes import Recipe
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
        if recipe.recentre and head.two_way and len(target.items) == len(target.tokens):
            offset = recipe.recentre * _offset(scorer, trained, target, seed)
            recentred = dataclasses.replace(blank, offset=offset)
            return dataclasses.replace(scorer, adaptation=recentred)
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


def threshold_offset(before: np.ndarray, after: np.ndarray, entailed: np.ndarray) -> float:
    """What to add to the trained log-odds of a two-way task; each argument is [examples].

    A few examples teach which pairs rank higher, but the threshold that they imply is mostly
    noise. So undo the shift that both classes share, as far as the threshold stays in the middle
    half of the gap between them. Where zero-shot is far off, that limit lets it move.
    """
    if entailed.all() or not entailed.any():
        return 0.0
    change = after - before
    shared = (change[entailed].mean() + change[~entailed].mean()) / 2
    high, low = after[entailed].mean(), after[~entailed].mean()
    middle, slack = (high + low) / 2, abs(high - low) / 4
    threshold = np.clip(shared, middle - slack, middle + slack)
    # Never further than training itself moved, so that no training means zero-shot.
    return -float(np.clip(threshold, min(0, shared), max(0, shared)))


def _offset(start: Scorer, trained: Scorer, target: Pool, seed: int) -> float:
    chosen = _sample(target, seed)
    tokens = [target.tokens[index] for index in chosen]
    before, after = (
        entailment_log_odds(scorer.classify(scorer.features(tokens))[0])
        for scorer in (start, trained)
    )
    return threshold_offset(before, after, np.array(target.labels)[chosen] == ENTAILMENT)


def _sample(target: Pool, seed: int) -> list[int]:
    random = np.random.default_rng(seed)
    return [
        index
        for members in target.by_label.values()
        for index in random.permutation(members)[:PROTOTYPE_PAIRS].tolist()
    ]


def _prototypes(scorer: Scorer, episodes: Episodes, seed: int) -> np.ndarray:
    """Equation 1 under the trained weights, without dropout."""
    source, target = episodes.source, episodes.target
    chosen = _sample(target, seed)
    tokens = [source.tokens[index] for index in episodes.source_support]
    tokens += [target.tokens[index] for index in chosen]
    membership = [np.pad(ALLOWED[source.labels[i]], (0, 3)) for i in episodes.source_support]
    membership += [np.pad(ALLOWED[target.labels[index]], (3, 0)) for index in chosen]
    features = scorer.features(tokens)
    return np.asarray(matching.prototypes(*matching.class_sums(features, np.array(membership))))
