"""Section 4.4's baseline: coreference by classifying (pronoun, entity) vectors, not entailment."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.inference.arithmetic import log_softmax
from ufo_jax.inference.scorer import PairScore, Scorer
from ufo_jax.tasks.base import Item, Pair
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


class SpanScorer(Scorer):
    def mark(self, pair: Pair | SpanPair) -> tuple[np.ndarray, np.ndarray]:
        """The passage's tokens, each marked as the pronoun's, the entity's or neither."""
        assert isinstance(pair, SpanPair)
        tokenizer = self.encoder.tokenizer
        ids, offsets = tokenizer.encode_with_offsets(pair.premise)
        marks = np.zeros(len(ids), np.int32)
        for mark, (start, end) in ((_ENTITY, pair.entity), (_PRONOUN, pair.pronoun)):
            marks[(offsets[:, 0] < end) & (offsets[:, 1] > start)] = mark
        room = self.max_length - 2
        first = max(0, int(np.flatnonzero(marks)[-1]) + 1 - room)  # Keeps the later mention.
        kept = slice(first, first + room)
        return tokenizer.single(ids[kept]), np.pad(marks[kept], 1)

    def training_input(self, pairs: Sequence[Pair]) -> list[tuple[np.ndarray, np.ndarray | None]]:
        return [self.mark(pair) for pair in pairs]

    def score_groups(self, groups: Sequence[Sequence[Pair]]) -> list[list[PairScore] | InputError]:
        adaptation, pairs = self.encoder.adaptation, [pair for group in groups for pair in group]
        assert adaptation
        marked = [self.mark(pair) for pair in pairs]
        states = self.encoder.token_states([tokens for tokens, _ in marked])
        head, scores = adaptation.params["block"], []
        for pair, (tokens, marks), rows in zip(pairs, marked, states, strict=True):
            vector = np.concatenate([rows[marks == mark].sum(0) for mark in (_PRONOUN, _ENTITY)])
            log_probs = log_softmax(head["weight"] @ vector + head["bias"])
            is_cut = len(tokens) == self.max_length
            scores.append(
                PairScore(log_probs, np.nan, vector, np.zeros(0), pair.premise, tokens, is_cut)
            )
        each = iter(scores)
        return [[next(each) for _ in group] for group in groups]
