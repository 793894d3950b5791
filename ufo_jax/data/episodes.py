"""Which pairs each training step sees. An episode depends only on the seed and the step."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.tasks.base import NLI_CLASSES, NOT_ENTAILMENT

TRAINABLE_LAYERS = 5  # The paper's.
# For each label, the classes that count as right.
ALLOWED = {
    **dict(zip(NLI_CLASSES, np.eye(3, dtype=np.float32), strict=True)),
    NOT_ENTAILMENT: np.array([0, 1, 1], np.float32),
}
_SOURCE_SUPPORT, _SOURCE_ORDER, _TARGET_ORDER, _TARGET_DRAW = range(4)


@dataclasses.dataclass(frozen=True)
class Pool:
    """Labelled pairs. `items` holds, for each example, the indices of its pairs."""

    tokens: Sequence[np.ndarray]
    labels: Sequence[str]
    items: Sequence[Sequence[int]]
    marks: Sequence[np.ndarray] | None = None  # Per token, for the span classifier only.

    @functools.cached_property
    def by_label(self) -> dict[str, np.ndarray]:
        labels = np.array(self.labels)
        return {label: np.flatnonzero(labels == label) for label in sorted(set(self.labels))}


EMPTY_POOL = Pool([], [], [])


@dataclasses.dataclass(frozen=True)
class EpisodeSizes:
    source_support: int = 10  # For each class.
    source_queries: int = 32
    target_pairs: int = 40  # The most in one step; whole examples are drawn until it is reached.
    target_queries: int = 0  # The paper's m, for each class; 0 makes every target pair a query.
    pairs_per_item: int = 4  # An example with more keeps its right pairs and draws wrong ones.


class Member(NamedTuple):
    """A pair's part in an episode. `group` numbers the episode's target examples; −1 if source."""

    pair: int
    group: int
    support: bool
    query: bool


class Episodes:
    """The sampling half of Algorithm 1."""

    def __init__(self, source: Pool, target: Pool, sizes: EpisodeSizes, seed: int) -> None:
        self.source, self.target, self._sizes, self._seed = source, target, sizes, seed
        random = self._random(_SOURCE_SUPPORT)
        self.source_support = [
            int(index)
            for members in source.by_label.values()
            for index in random.permutation(members)[: sizes.source_support]
        ]
        rest = np.setdiff1d(np.arange(len(source.tokens)), self.source_support)
        self._source_queries = rest if len(rest) else np.arange(len(source.tokens))
        self._order = functools.lru_cache(maxsize=4)(self._epoch_order)
        widest = min(max(map(len, target.items), default=1), sizes.pairs_per_item)
        self.items_per_step = min(len(target.items), sizes.target_pairs // widest)

    def __call__(self, step: int) -> list[Member]:
        count = min(self._sizes.source_queries, len(self._source_queries))
        drawn = self._draw(_SOURCE_ORDER, len(self._source_queries), count, step)
        return [
            *(Member(index, -1, True, False) for index in self.source_support),
            *(Member(int(self._source_queries[place]), -1, False, True) for place in drawn),
            *self._target_members(step),
        ]

    def _target_members(self, step: int) -> list[Member]:
        random = self._random(_TARGET_DRAW, step)
        items = self._draw(_TARGET_ORDER, len(self.target.items), self.items_per_step, step)
        chosen = [
            (index, group)
            for group, item in enumerate(dict.fromkeys(items))
            for index in self._some_pairs(self.target.items[item], random)
        ]
        queries = {index for index, _ in chosen}
        if self._sizes.target_queries:
            queries = set()
            for label in self.target.by_label:
                alike = [index for index, _ in chosen if self.target.labels[index] == label]
                count = max(1, min(self._sizes.target_queries, len(alike) - 1))  # m < k
                queries.update(random.permutation(alike)[:count].tolist())
        return [Member(index, group, True, index in queries) for index, group in chosen]

    def _some_pairs(self, pairs: Sequence[int], random: np.random.Generator) -> Sequence[int]:
        limit = self._sizes.pairs_per_item
        if len(pairs) <= limit:
            return pairs
        shuffled = random.permutation(pairs).tolist()
        right = [index for index in shuffled if self.target.labels[index] == NLI_CLASSES[0]]
        wrong = [index for index in shuffled if self.target.labels[index] != NLI_CLASSES[0]]
        return (right[: max(limit // 2, limit - len(wrong))] + wrong)[:limit]

    def _draw(self, stream: int, size: int, count: int, step: int) -> list[int]:
        """The step's share of an endless series of shuffles of range(size)."""
        places = (divmod(place, size) for place in range(step * count, (step + 1) * count))
        return [int(self._order(stream, size, epoch)[offset]) for epoch, offset in places]

    def _epoch_order(self, stream: int, size: int, epoch: int) -> np.ndarray:
        return self._random(stream, epoch).permutation(size)

    def _random(self, stream: int, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([self._seed, stream, number])
