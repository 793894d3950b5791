"""Sequences of many lengths → full rows of a few fixed shapes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

ROW_LENGTHS = (128, 256, 512)
BATCH_TOKENS = 1024
_SHORT_ROWS = (32, 64)


class Row(NamedTuple):
    """`members` index the sequences that lie in the row, in order."""

    length: int
    members: list[int]


class Layout(NamedTuple):
    """Where sequences lie in a batch. Sequence `members[i]` is segment i, from `starts[i]`."""

    members: list[int]
    starts: np.ndarray  # [N], flat indices
    segments: np.ndarray  # [R, L], −1 on padding
    positions: np.ndarray  # [R, L], from 0 in each sequence

    def fill(self, sequences: Sequence[np.ndarray]) -> np.ndarray:
        """Lay out per-token values: each [tokens, ...] → [R, L, ...], with zeros as padding."""
        example = sequences[self.members[0] if self.members else 0]
        flat = np.zeros((self.segments.size, *example.shape[1:]), example.dtype)
        for member, start in zip(self.members, self.starts, strict=True):
            flat[start : start + len(sequences[member])] = sequences[member]
        return flat.reshape(*self.segments.shape, *example.shape[1:])


def row_length(tokens: int, choices: Sequence[int] = ROW_LENGTHS) -> int:
    """The shortest standard row that holds `tokens`."""
    return min(length for length in choices if length >= tokens)


def row_cost(length: int) -> float:
    """A row's cost in tokens: attention makes each token of a longer row dearer."""
    return length * (1 + length / 2000)


def pack(lengths: Sequence[int], shortest_row: int) -> list[Row]:
    """Start each row with the longest sequence left, and fill it as fully as the rest allow."""
    waiting, rows = _by_length(lengths), []
    while waiting:
        rows.append(_take_row(waiting, max(shortest_row, row_length(next(iter(waiting))))))
    return rows


def _by_length(lengths: Sequence[int]) -> dict[int, list[int]]:
    """The sequences of each length, longest first."""
    waiting: dict[int, list[int]] = defaultdict(list)
    for index in sorted(range(len(lengths)), key=lambda index: (-lengths[index], -index)):
        waiting[lengths[index]].append(index)
    return waiting


def _take_row(waiting: dict[int, list[int]], length: int) -> Row:
    longest = next(iter(waiting))
    members = [waiting[longest].pop()]
    sizes = _fullest_subset(waiting, length - longest)
    members += [waiting[size].pop() for size in sizes]
    for size in {longest, *sizes}:
        if not waiting[size]:
            del waiting[size]
    return Row(length, members)


def _fullest_subset(waiting: dict[int, list[int]], room: int) -> list[int]:
    """Subset sum on a bit set: bit t says that some of the sizes so far add up to t."""
    reachable, history = 1, []
    for size, members in waiting.items():
        for _ in range(min(len(members), room // size)):
            history.append((size, reachable))
            reachable = (reachable | reachable << size) & ((2 << room) - 1)
        if reachable >> room:
            break
    total, chosen = reachable.bit_length() - 1, []
    for size, before in reversed(history):
        if not before >> total & 1:
            chosen.append(size)
            total -= size
    return chosen


def lay_out(rows: Sequence[Row], lengths: Sequence[int], shape: tuple[int, int]) -> Layout:
    segments = np.full(shape, -1, np.int32)
    positions = np.zeros(shape, np.int32)
    members: list[int] = []
    starts = []
    for number, row in enumerate(rows):
        column = 0
        for member in row.members:
            end = column + lengths[member]
            segments[number, column:end] = len(members)
            positions[number, column:end] = np.arange(lengths[member])
            starts.append(number * shape[1] + column)
            members.append(member)
            column = end
    return Layout(members, np.array(starts, np.int32), segments, positions)


def batches(lengths: Sequence[int], batch_tokens: int = BATCH_TOKENS) -> list[Layout]:
    """Pack for scoring. There are eight shapes in all, so compilations level off."""
    packings = (pack(lengths, shortest) for shortest in ROW_LENGTHS)
    rows = min(packings, key=lambda rows: sum(row_cost(row.length) for row in rows))
    layouts = []
    for length in ROW_LENGTHS:
        alike = [row for row in rows if row.length == length]
        count = batch_tokens // length
        for first in range(0, len(alike), count):
            group = alike[first : first + count]
            if len(group) > 0.7 * count:
                layouts.append(lay_out(group, lengths, (count, length)))
                continue
            for row in group:
                tokens = sum(lengths[member] for member in row.members)
                shape = (1, row_length(tokens, _SHORT_ROWS + ROW_LENGTHS))
                layouts.append(lay_out([row], lengths, shape))
    return layouts


def even_batches(lengths: Sequence[int], batch_tokens: int) -> list[Layout]:
    """For a runtime that takes any shape: each sequence fills a row, beside those of its length.

    Every sum then runs in the same order whatever else is in the batch. In int8, a last bit that
    differed could tip a rounding, and so move the scores.
    """
    layouts = []
    for length, members in _by_length(lengths).items():
        count = max(1, batch_tokens // length)
        for first in range(0, len(members), count):
            rows = [Row(length, [member]) for member in members[first : first + count]]
            layouts.append(lay_out(rows, lengths, (len(rows), length)))
    return layouts
