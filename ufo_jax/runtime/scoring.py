"""The one scoring path: pairs → tokens → features → class probabilities."""

import dataclasses
import functools
import os
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from ufo_jax.data import windows
from ufo_jax.data.search import Searcher, read_claims
from ufo_jax.errors import InputError, notices
from ufo_jax.models.family import Params
from ufo_jax.models.features import taps_of
from ufo_jax.models.heads import Head, HeadOutput
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.runtime.encoder_spec import MULTILINGUAL_ENCODER
from ufo_jax.runtime.runner import Runner, Summaries, Weights
from ufo_jax.runtime.sentences import SentenceEncoder
from ufo_jax.tasks.base import Pair

# An eighth of the cost of classification's encoder, as it reads every sentence of a document.
SEARCH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_HEAD_BATCHES = (4, 64)
_SHORTEST_LIMIT = 16


class Adaptation(NamedTuple):
    """What training leaves: the weights above `depth` frozen layers, and the six prototypes."""

    head: Head
    depth: int
    params: Params
    prototypes: np.ndarray
    offset: float = 0.0  # Added to the entailment logit. Only models of formats 1 and 2 have one.


class PairScore(NamedTuple):
    """A pair's result, from the window that decided it."""

    log_probs: np.ndarray  # [3]
    lean: float
    features: np.ndarray  # [D]
    means: np.ndarray  # [T, 2, D]
    passage: str
    tokens: np.ndarray
    truncated: bool
    sentences: Sequence[str] = ()  # Those that a search chose


@functools.partial(jax.jit, static_argnums=(0, 1))
def _apply_head(head: Head, bfloat16: bool, block: Params, *arrays: jax.Array) -> HeadOutput:
    return head.apply(block, *arrays, bfloat16=bfloat16)


@functools.lru_cache(maxsize=1)
def _searcher_for(name: str, bfloat16: bool) -> Searcher:
    return Searcher(SentenceEncoder.load(name, bfloat16).vectors)


@dataclasses.dataclass(frozen=True)
class Scorer:
    """Without an adaptation it scores zero-shot. `cut` truncates long pairs as the paper does.

    `search` names the sentence encoder that finds a claim's evidence. With None nothing is sought.
    """

    runner: Runner
    max_length: int = 512
    cut: bool = False
    adaptation: Adaptation | None = None
    cache: Cache | None = None
    search: str | None = "default"

    def __post_init__(self) -> None:
        most = self.runner.architecture.max_length
        if not isinstance(self.max_length, int) or not _SHORTEST_LIMIT <= self.max_length <= most:
            raise InputError(
                f"max_length is {self.max_length!r}, but the model takes {most} tokens at most; "
                f"give a number from {_SHORTEST_LIMIT} to {most}"
            )

    @functools.cached_property
    def _weights(self) -> Weights | None:
        return self.runner.place(self.adaptation.params) if self.adaptation else None

    @property
    def search_encoder(self) -> str | None:
        if self.search != "default":
            return self.search
        multilingual = self.runner.backbone.tokenizer.multilingual
        usual = MULTILINGUAL_ENCODER if multilingual else SEARCH_ENCODER
        return os.environ.get("UFO_JAX_ENCODER") or usual

    @functools.cached_property
    def _searcher(self) -> Searcher | None:
        if not (name := self.search_encoder):
            return None
        try:
            return _searcher_for(name, self.runner.architecture.bfloat16)
        except InputError as error:
            notices.warning("evidence is chosen without its encoder, and less well: %s", error)
            return None

    def read(self, pairs: Sequence[Pair]) -> list[windows.Reading]:
        tokenizer = self.runner.backbone.tokenizer
        if self.cut:
            return windows.cut_pairs(tokenizer, pairs, self.max_length)
        return read_claims(tokenizer, pairs, self.max_length, lambda: self._searcher)

    def score(
        self, pairs: Sequence[Pair], readings: Sequence[windows.Reading] | None = None
    ) -> list[PairScore]:
        readings = self.read(pairs) if readings is None else readings
        found = self.summaries([tokens for one in readings for tokens in one.sequences])
        log_probs, lean = self.classify(self.vectors(found), found.logits)
        scores, start = [], 0
        for pair, reading in zip(pairs, readings, strict=True):
            entailment = np.exp(log_probs[start : start + len(reading.sequences), 0])
            best = windows.deciding_window(reading, pair.hypothesis, entailment)
            scores.append(
                PairScore(
                    log_probs[start + best],
                    float(lean[start + best]),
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

    def summaries(self, sequences: Sequence[np.ndarray]) -> Summaries:
        depth = self.adaptation.depth if self.adaptation else self.runner.usual_depth
        taps = taps_of(self.runner.architecture)
        return self.runner.summaries(sequences, taps, self._weights, depth, self.cache)

    def vectors(self, found: Summaries) -> np.ndarray:
        """What the head's prototypes are made of: → [N, D]."""
        if not self.adaptation:
            return found.features
        return self.adaptation.head.vectors(self.adaptation.params, found.features, found.means)

    def classify(self, vectors: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[N, D] and [N, 3] → log-probabilities [N, 3] and the gate's lean [N]."""
        lean = np.zeros(count := len(vectors))
        if self.adaptation and self._weights and self.adaptation.head.kind != "classifier":
            head, _, _, prototypes, _ = self.adaptation
            few, many = _HEAD_BATCHES
            size = few if count <= 2 * few else many
            batches = (
                np.pad(rows, ((0, -count % size), (0, 0))).reshape(-1, size, rows.shape[1])
                for rows in (vectors, logits)
            )
            bfloat16, block = self.runner.architecture.bfloat16, self._weights[0].get("block")
            outputs = [
                _apply_head(head, bfloat16, block, prototypes, *batch)
                for batch in zip(*batches, strict=True)
            ]
            logits = np.array([output.log_probs for output in outputs]).reshape(-1, 3)[:count]
            lean = np.array([output.lean for output in outputs]).reshape(-1)[:count]
        logits = logits + np.array([self.adaptation.offset if self.adaptation else 0.0, 0, 0])
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), lean
