"""The one scoring path: pairs → tokens → features → class probabilities."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from ufo_jax.data import windows
from ufo_jax.errors import InputError
from ufo_jax.models.heads import Head, HeadOutput
from ufo_jax.models.roberta import Params
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.runtime.encoder import Encoder, Weights
from ufo_jax.tasks.base import Pair

_HEAD_BATCHES = (4, 64)
_SHORTEST_LIMIT = 16


@dataclasses.dataclass(frozen=True)
class Adaptation:
    """What training leaves: the weights above `depth` frozen layers, and the six prototypes."""

    head: Head
    depth: int
    params: Params
    prototypes: np.ndarray
    offset: float = 0.0  # Added to the entailment logit.


class PairScore(NamedTuple):
    """A pair's result, from the window that decided it."""

    log_probs: np.ndarray  # [3]
    lean: float
    features: np.ndarray  # [D]
    passage: str
    tokens: np.ndarray
    truncated: bool


@functools.partial(jax.jit, static_argnums=(0, 1))
def _apply_head(
    head: Head, bfloat16: bool, params: Params, prototypes: jax.Array, queries: jax.Array
) -> HeadOutput:
    return head.apply(params, prototypes, queries, bfloat16=bfloat16)


@dataclasses.dataclass(frozen=True)
class Scorer:
    """Without an adaptation it scores zero-shot. `cut` truncates long pairs as the paper does."""

    encoder: Encoder
    max_length: int = 512
    cut: bool = False
    adaptation: Adaptation | None = None
    cache: Cache | None = None

    def __post_init__(self) -> None:
        most = self.encoder.sizes.max_length
        if not isinstance(self.max_length, int) or not _SHORTEST_LIMIT <= self.max_length <= most:
            raise InputError(
                f"max_length is {self.max_length!r}, but the model takes {most} tokens at most; "
                f"give a number from {_SHORTEST_LIMIT} to {most}"
            )

    @functools.cached_property
    def _weights(self) -> Weights | None:
        return Weights(self.adaptation.params, self.encoder.weights) if self.adaptation else None

    def read(self, pairs: Sequence[Pair]) -> list[windows.Reading]:
        reader = windows.cut_pairs if self.cut else windows.read_pairs
        return reader(self.encoder.backbone.tokenizer, pairs, self.max_length)

    def score(
        self, pairs: Sequence[Pair], readings: Sequence[windows.Reading] | None = None
    ) -> list[PairScore]:
        readings = self.read(pairs) if readings is None else readings
        features = self.features([tokens for one in readings for tokens in one.sequences])
        log_probs, lean = self.classify(features)
        scores, start = [], 0
        for pair, reading in zip(pairs, readings, strict=True):
            entailment = np.exp(log_probs[start : start + len(reading.sequences), 0])
            best = windows.deciding_window(reading, pair.hypothesis, entailment)
            scores.append(
                PairScore(
                    log_probs[start + best],
                    float(lean[start + best]),
                    features[start + best].copy(),
                    reading.passages[best],
                    reading.sequences[best],
                    reading.truncated,
                )
            )
            start += len(reading.sequences)
        return scores

    def features(self, sequences: Sequence[np.ndarray]) -> np.ndarray:
        depth = self.adaptation.depth if self.adaptation else self.encoder.usual_depth
        return self.encoder.features(sequences, self._weights, depth, self.cache)

    def classify(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[N, D] → log-probabilities [N, 3] and the gate's lean [N]."""
        head = self.adaptation.head if self.adaptation else Head()
        prototypes = self.adaptation.prototypes if self.adaptation else np.zeros((), np.float32)
        weights, device = self._weights or self.encoder.weights, jax.local_devices()[0]
        params = {part: weights.on(device, part) for part in ("classifier", "block")}
        few, many = _HEAD_BATCHES
        size = few if len(features) <= 2 * few else many
        padded = np.pad(features, ((0, -len(features) % size), (0, 0)))
        outputs = [
            _apply_head(head, self.encoder.sizes.bfloat16, params, prototypes, queries)
            for queries in padded.reshape(-1, size, features.shape[1])
        ]
        log_probs = np.array([output.log_probs for output in outputs], np.float64).reshape(-1, 3)
        if self.adaptation and self.adaptation.offset:
            log_probs[:, 0] += self.adaptation.offset
            log_probs -= np.logaddexp.reduce(log_probs, axis=1, keepdims=True)
        lean = np.array([output.lean for output in outputs]).reshape(-1)
        return log_probs[: len(features)], lean[: len(features)]
