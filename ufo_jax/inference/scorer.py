"""Pairs → tokens → the probabilities of entailment, neutral and contradiction."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data import windows
from ufo_jax.data.search import Searcher, read_claims
from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.inference.arithmetic import log_softmax
from ufo_jax.inference.encoder import Encoder
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.tasks.base import Pair

_SHORTEST_LIMIT = 16


class PairScore(NamedTuple):
    """A pair's result, from the window that decided it."""

    log_probs: np.ndarray  # [3]
    gate: float  # NaN without the paper's block
    features: np.ndarray  # [D]
    means: np.ndarray  # [T, 2, D]
    passage: str
    tokens: np.ndarray
    truncated: bool
    sentences: Sequence[str] = ()  # Those that a search chose


class Search:
    """The sentence encoder that finds a claim's evidence. Few texts need it, so it opens late."""

    def __init__(self, name: str, open_encoder: Callable[[str], SentenceEncoder | None]) -> None:
        self.name, self._open = name, open_encoder

    @functools.cached_property
    def encoder(self) -> SentenceEncoder | None:
        try:
            return self._open(self.name)
        except InputError as error:
            notices.warning("evidence is chosen without its encoder, and less well: %s", error)
            return None

    @functools.cached_property
    def searcher(self) -> Searcher | None:
        return Searcher(self.encoder.vectors) if self.encoder else None


@dataclasses.dataclass(frozen=True, eq=False)
class Scorer:
    """`cut` truncates a long pair as the paper does. Otherwise it is searched, or read in parts.

    A claim is searched from `search_above` tokens, even if the model could read it whole.
    """

    encoder: Encoder
    max_length: int = 512
    cut: bool = False
    search: Search | None = None
    search_above: int | None = None

    def __post_init__(self) -> None:
        most = self.encoder.traits.max_length
        if not isinstance(self.max_length, int) or not _SHORTEST_LIMIT <= self.max_length <= most:
            raise InputError(
                f"max_length is {self.max_length!r}, but the model takes {most} tokens at most; "
                f"give a number from {_SHORTEST_LIMIT} to {most}"
            )

    def read(self, pairs: Sequence[Pair]) -> list[windows.Reading]:
        tokenizer, search = self.encoder.tokenizer, self.search
        if self.cut:
            return windows.cut_pairs(tokenizer, pairs, self.max_length)
        limits = self.max_length, min(self.search_above or self.max_length, self.max_length)
        return read_claims(tokenizer, pairs, *limits, lambda: search.searcher if search else None)

    def score(
        self, pairs: Sequence[Pair], readings: Sequence[windows.Reading] | None = None
    ) -> list[PairScore]:
        if not pairs:
            return []
        readings = self.read(pairs) if readings is None else readings
        found = self.encoder.encode_pairs([tokens for one in readings for tokens in one.sequences])
        log_probs = log_softmax(found.logits.astype(float))
        scores, start = [], 0
        for pair, reading in zip(pairs, readings, strict=True):
            entailment = np.exp(log_probs[start : start + len(reading.sequences), 0])
            best = windows.deciding_window(reading, pair.hypothesis, entailment)
            scores.append(
                PairScore(
                    log_probs[start + best],
                    float(found.gate[start + best]),
                    found.features[start + best].copy(),
                    found.means[start + best].copy(),
                    reading.passages[best],
                    reading.sequences[best],
                    reading.truncated,
                    reading.sentences,
                )
            )
            start += len(reading.sequences)
        return scores

    def score_groups(self, groups: Sequence[Sequence[Pair]]) -> list[list[PairScore] | InputError]:
        """Several items' pairs in one pass. An item that cannot be read gives its error."""
        try:
            scores = iter(self.score([pair for group in groups for pair in group]))
        except ItemError as error:  # It comes before the network runs, so little is done twice.
            if not (half := len(groups) // 2):
                return [InputError(error.reason)]
            return self.score_groups(groups[:half]) + self.score_groups(groups[half:])
        return [[next(scores) for _ in group] for group in groups]

    def training_input(self, pairs: Sequence[Pair]) -> list[tuple[np.ndarray, np.ndarray | None]]:
        """Each pair's tokens, and any marks on them. A long premise gives its deciding window."""
        readings = self.read(pairs)
        if any(len(reading.sequences) > 1 for reading in readings):
            return [(score.tokens, None) for score in self.score(pairs, readings)]
        return [(reading.sequences[0], None) for reading in readings]
