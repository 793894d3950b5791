"""Section 4.4's baseline: coreference by classifying (pronoun, entity) vectors, not entailment."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from ufo_jax.data.episodes import Pool
from ufo_jax.data.windows import Reading
from ufo_jax.fitting.examples import Examples
from ufo_jax.runtime.scoring import PairScore, Scorer
from ufo_jax.tasks.base import Item, Pair, Task
from ufo_jax.tasks.paper import PaperCoreference

_PRONOUN, _ENTITY = 1, 2


class SpanPair(NamedTuple):
    """Stands where a `Pair` would: the passage, a candidate, and where the two mentions lie."""

    premise: str
    hypothesis: str
    partial: bool
    pronoun: tuple[int, int]
    entity: tuple[int, int]


@dataclasses.dataclass(frozen=True)
class SpanCoreference(PaperCoreference):
    def pairs(self, item: Item) -> list[Pair]:
        pronoun = (item["pronoun_offset"], item["pronoun_offset"] + len(item["pronoun"]))
        return [
            cast(Pair, SpanPair(item["text"], name, False, pronoun, (start, start + len(name))))
            for name, start in zip(item["candidates"], item["candidate_offsets"], strict=True)
        ]


@dataclasses.dataclass(frozen=True)
class SpanScorer(Scorer):
    def mark(self, pair: Pair | SpanPair) -> tuple[np.ndarray, np.ndarray]:
        """The passage's tokens, each marked as the pronoun's, the entity's or neither."""
        assert isinstance(pair, SpanPair)
        tokenizer = self.runner.backbone.tokenizer
        ids, offsets = tokenizer.encode_with_offsets(pair.premise)
        marks = np.zeros(len(ids), np.int32)
        for mark, (start, end) in ((_ENTITY, pair.entity), (_PRONOUN, pair.pronoun)):
            marks[(offsets[:, 0] < end) & (offsets[:, 1] > start)] = mark
        room = self.max_length - 2
        first = max(0, int(np.flatnonzero(marks)[-1]) + 1 - room)  # Keeps the later mention.
        kept = slice(first, first + room)
        return tokenizer.single(ids[kept]), np.pad(marks[kept], 1)

    def score(
        self, pairs: Sequence[Pair], readings: Sequence[Reading] | None = None
    ) -> list[PairScore]:
        marked = [self.mark(pair) for pair in pairs]
        depth = self.adaptation.depth if self.adaptation else 0
        sequences = [tokens for tokens, _ in marked]
        states = self.runner.token_states(sequences, self._weights, depth, self.cache)
        features = np.array(
            [
                np.concatenate([rows[marks == mark].sum(0) for mark in (_PRONOUN, _ENTITY)])
                for rows, (_, marks) in zip(states, marked, strict=True)
            ]
        )
        rows = zip(
            self.classify(features, np.zeros((len(features), 3)))[0],
            features,
            pairs,
            sequences,
            strict=True,
        )
        return [
            PairScore(
                log_probs,
                0.0,
                vector,
                np.zeros(0),
                pair.premise,
                tokens,
                len(tokens) == self.max_length,
            )
            for log_probs, vector, pair, tokens in rows
        ]

    def pool(self, task: Task, examples: Examples) -> Pool:
        labels: list[str] = []
        marked, items = [], []
        for item, label in zip(examples.items, examples.labels, strict=True):
            pairs = task.pairs(item)
            items.append(range(len(labels), len(labels) + len(pairs)))
            marked += [self.mark(pair) for pair in pairs]
            labels += task.targets(item, label)
        return Pool([tokens for tokens, _ in marked], labels, items, [mark for _, mark in marked])
