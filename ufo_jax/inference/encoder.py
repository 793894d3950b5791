"""What inference asks of a transformer. JAX and ONNX Runtime each supply it.

Axes: N sequences, T taps, D model width.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ufo_jax.data.tokens import Tokenizer

Json = dict[str, Any]
# "nli" needs a trained head, "language_model" gets a fresh one, "sentence" has none.
Role = Literal["nli", "language_model", "sentence"]


class Checkpoint(NamedTuple):
    """Names a pretrained model. Its two digests pin it; without them any of that name will do."""

    name: str
    revision: str | None = None
    role: Role = "nli"
    fingerprint: str | None = None  # Of the weights
    configuration: str | None = None  # Of whatever else decides its outputs

    def admits(self, found: "Checkpoint") -> bool:
        same_weights = self.fingerprint in (None, found.fingerprint)
        return same_weights and self.configuration in (None, found.configuration)


class Traits(NamedTuple):
    width: int
    max_length: int
    two_way: bool  # Its head knows only entailment and not.
    tuned: bool = False  # Some of its weights are not the checkpoint's.


class Adaptation(NamedTuple):
    """What training leaves: the weights above `depth` frozen layers, and the six prototypes.

    A sentence encoder has no head or prototypes, and its weights are `models.changes`.
    """

    head: Json  # The fields of `models.heads.Head`
    depth: int
    params: Json
    prototypes: np.ndarray
    entailment_bias: float = 0.0

    @property
    def last_layer(self) -> int:
        """Where the adapted model ends. A fast model's encoder may end below its checkpoint."""
        return self.depth + sum(part.startswith("layer_") for part in self.params)


class PairOutputs(NamedTuple):
    logits: np.ndarray  # [N, 3]
    gate: np.ndarray  # [N], the mean of the block's λ; NaN where there is no block
    features: np.ndarray  # [N, D], the head's hidden layer
    means: np.ndarray  # [N, T, 2, D], of the states of the whole pair and of its hypothesis

    def as_rows(self) -> np.ndarray:
        """One flat row a pair, as a cache keeps it."""
        return np.column_stack([part.reshape(len(self.logits), -1) for part in self])

    @classmethod
    def of_rows(cls, rows: np.ndarray, width: int) -> "PairOutputs":
        logits, gate, features, means = np.split(rows, [3, 4, 4 + width], axis=1)
        return cls(logits, gate[:, 0], features, means.reshape(len(rows), -1, 2, width))


class Encoder(Protocol):
    """A checkpoint with any trained weights in place. Several threads may call it at once."""

    @property
    def checkpoint(self) -> Checkpoint: ...

    @property
    def traits(self) -> Traits: ...

    @property
    def tokenizer(self) -> Tokenizer: ...

    @property
    def precision(self) -> str: ...

    @property
    def adaptation(self) -> Adaptation | None:
        """None also where the trained weights exist only inside a graph."""

    def encode_pairs(self, sequences: Sequence[np.ndarray]) -> PairOutputs:
        """For a model with a head, and one sequence or more."""

    def token_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For a sentence encoder: each sequence's [tokens, D] output of the last layer."""

    def frozen_and_tuned(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For a tuned sentence encoder: [tokens, 2, D], without the trained weights and with."""

    def tapped_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For a model with a head and no trained weights: each sequence's [tokens, T, D]."""
