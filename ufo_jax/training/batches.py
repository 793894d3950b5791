"""Episodes → arrays of one shape, split over devices, with the frozen layers already run.

Axes on each device: R rows, L tokens in a row, N pairs, Q queries, G target examples.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from ufo_jax.data import packing
from ufo_jax.data.episodes import ALLOWED, Episodes, Member, Pool
from ufo_jax.models.family import Packed
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.runtime.runner import Activations, Runner

CACHE_BYTES = 2 << 30
_SMALL_RUN_TOKENS = 32_768
PairKey = tuple[bool, int]  # Whether the pair is the target's, and its index in that pool.


class Batch(NamedTuple):
    """One device's share of an episode. Spare slots have zero weight everywhere."""

    packed: Packed  # The output of the frozen layers
    means: np.ndarray  # [N, T, 2, D], at the taps among those layers
    marks: np.ndarray  # [R, L], for the span classifier
    membership: np.ndarray  # [N, 6], the prototypes that a pair supports
    groups: np.ndarray  # [N, G], the target example that a pair belongs to
    queries: np.ndarray  # [Q], indices into N
    allowed: np.ndarray  # [Q, 3]
    weights: np.ndarray  # [Q, 2], a query's share of l_S and of l_T


class Shape(NamedTuple):
    rows: int
    length: int
    pairs: int
    queries: int


class Batches:
    """Plans a whole run, so that it compiles once and its sums never depend on where it resumed.

    Pairs that recur are run through the frozen layers once, as far as `cache_bytes` allows. The
    others are run when their step comes, or read from `source_cache` if they are the source's and
    another run has drawn the same.
    """

    def __init__(
        self,
        runner: Runner,
        episodes: Episodes,
        depth: int,
        steps: int,
        device_count: int,
        cache_bytes: int = CACHE_BYTES,
        shared: Cache | None = None,
        source_cache: Cache | None = None,
    ) -> None:
        self._runner, self._episodes, self._depth = runner, episodes, depth
        self._device_count, self._taps = device_count, runner.architecture.taps
        self._source_cache = source_cache
        plan = [episodes(step) for step in range(steps)]
        uses = Counter(_key(member) for members in plan for member in members)
        longest = max(len(self._tokens(key)) for key in uses)
        shapes = [self._shape(plan, length) for length in packing.ROW_LENGTHS if length >= longest]
        self.shape = min(shapes, key=lambda shape: shape.rows * packing.row_cost(shape.length))
        kept = self._worth_keeping(uses, cache_bytes // (4 * runner.architecture.width))
        self._cached = self._frozen_pass(kept, shared)

    def _pool(self, key: PairKey) -> Pool:
        return self._episodes.target if key[0] else self._episodes.source

    def _tokens(self, key: PairKey) -> np.ndarray:
        return self._pool(key).tokens[key[1]]

    def _worth_keeping(self, uses: Counter[PairKey], room: int) -> list[PairKey]:
        small_run = sum(len(self._tokens(key)) for key in uses) <= _SMALL_RUN_TOKENS
        kept = []
        for key, count in uses.most_common():
            room -= len(self._tokens(key))
            if room < 0 or (count == 1 and not small_run):
                break
            kept.append(key)
        return kept

    def _frozen_pass(
        self, keys: list[PairKey], cache: Cache | None = None, together: bool = False
    ) -> dict[PairKey, Activations]:
        sequences = [self._tokens(key) for key in keys]
        activations = self._runner.activations(
            sequences, self._depth, self._taps, cache, together=together
        )
        return dict(zip(keys, activations, strict=True))

    def _not_kept(self, needed: list[PairKey]) -> dict[PairKey, Activations]:
        # Sorted, so that their order does not depend on the target's pairs among them.
        keys = sorted(key for key in needed if key not in self._cached)
        if self._source_cache and keys and not any(is_target for is_target, _ in keys):
            return self._frozen_pass(keys, self._source_cache, together=True)
        return self._frozen_pass(keys)

    def _deal(self, members: list[Member], length: int) -> list[list[packing.Row]]:
        rows = packing.pack([len(self._tokens(_key(member))) for member in members], length)
        return [rows[device :: self._device_count] for device in range(self._device_count)]

    def _shape(self, plan: list[list[Member]], length: int) -> Shape:
        most = np.ones(3, int)
        for members in plan:
            for rows in self._deal(members, length):
                held = [members[index] for row in rows for index in row.members]
                most = np.maximum(most, [len(rows), len(held), sum(one.query for one in held)])
        rows_needed, pairs, queries = most.tolist()
        return Shape(rows_needed, length, pairs, queries)

    def __call__(self, step: int, local_devices: Sequence[int]) -> Batch:
        """The shares of the devices numbered `local_devices`, stacked."""
        members = self._episodes(step)
        keys = [_key(member) for member in members]
        lengths = [len(self._tokens(key)) for key in keys]
        dealt = self._deal(members, self.shape.length)
        layouts = [
            packing.lay_out(dealt[device], lengths, (self.shape.rows, self.shape.length))
            for device in local_devices
        ]
        needed = [keys[index] for layout in layouts for index in layout.members]
        fresh = self._not_kept(needed)
        width, passed = self._runner.architecture.width, sum(t <= self._depth for t in self._taps)
        elsewhere = Activations(np.zeros((0, width), "f4"), np.zeros((passed, 2, width), "f4"))
        frozen = [self._cached.get(key, fresh.get(key, elsewhere)) for key in keys]
        shares = [self._share(layout, members, frozen) for layout in layouts]
        return jax.tree.map(lambda *fields: np.stack(fields), *shares)

    def _share(
        self, layout: packing.Layout, members: list[Member], frozen: list[Activations]
    ) -> Batch:
        shape, marks = self.shape, self._episodes.target.marks
        query_counts = Counter(member.group >= 0 for member in members if member.query)
        tokenizer = self._runner.backbone.tokenizer
        batch = Batch(
            packed=Packed(
                layout.fill([one.states for one in frozen]),
                layout.segments,
                layout.positions,
                layout.fill([tokenizer.sides(self._tokens(_key(one))) for one in members]),
                np.pad(layout.starts, (0, shape.pairs - len(layout.starts))),
            ),
            means=np.zeros((shape.pairs, *frozen[0].means.shape), np.float32),
            marks=np.zeros_like(layout.segments)
            if marks is None
            else layout.fill([marks[member.pair] for member in members]),
            membership=np.zeros((shape.pairs, 6), np.float32),
            groups=np.zeros((shape.pairs, max(1, self._episodes.items_per_step)), np.float32),
            queries=np.zeros(shape.queries, np.int32),
            allowed=np.ones((shape.queries, 3), np.float32),
            weights=np.zeros((shape.queries, 2), np.float32),
        )
        query = 0
        for slot, index in enumerate(layout.members):
            member, batch.means[slot] = members[index], frozen[index].means
            is_target, _ = key = _key(member)
            allowed = ALLOWED[self._pool(key).labels[member.pair]]
            if member.support:
                batch.membership[slot, 3 * is_target : 3 * is_target + 3] = allowed
            if is_target:
                batch.groups[slot, member.group] = 1
            if member.query:
                batch.queries[query], batch.allowed[query] = slot, allowed
                batch.weights[query, int(is_target)] = 1 / query_counts[is_target]
                query += 1
        return batch


def _key(member: Member) -> PairKey:
    return member.group >= 0, member.pair
