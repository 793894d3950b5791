"""Prototypes of the text alone, from a sentence encoder. Used in classification only.

Axes: N texts, C labels, D encoder width.
"""

import dataclasses
import functools
import json
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.windows import MOST_WINDOWS, WINDOW_TOKENS, split_into_windows
from ufo_jax.errors import InputError
from ufo_jax.models.backbone import load_backbone
from ufo_jax.training.encoder import Encoder, encoder_for

DEFAULT_ENCODER = "sentence-transformers/all-mpnet-base-v2"
NAME_WEIGHT = 2.0  # A label's hypothesis counts as this many examples.
_WHOLE_TEXT_TOKENS = 254


class Embedding(NamedTuple):
    windows: np.ndarray  # [windows, D], unit vectors; a short text has one.
    truncated: bool

    @property
    def vector(self) -> np.ndarray:
        return unit(self.windows.mean(0))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


@dataclasses.dataclass(frozen=True)
class SentenceEncoder:
    encoder: Encoder

    @classmethod
    def load(cls, name: str, bfloat16: bool, revision: str | None = None) -> "SentenceEncoder":
        if name == "default":
            name = os.environ.get("UFO_JAX_ENCODER") or DEFAULT_ENCODER
        return cls(encoder_for(load_backbone(name, "sentence", revision), bfloat16))

    @functools.cached_property
    def _pools_first_token(self) -> bool:
        file = self.encoder.backbone.location.folder / "1_Pooling" / "config.json"
        if not file.exists():
            return False
        settings = json.loads(file.read_bytes())
        modes = {key for key, on in settings.items() if key.startswith("pooling_mode_") and on}
        mode = settings.get("pooling_mode") or "+".join(key.split("_")[2] for key in sorted(modes))
        if mode not in ("cls", "mean"):
            raise InputError(f"{file} asks for {mode} pooling; give an encoder with mean or cls")
        return mode == "cls"

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        tokenizer, sizes = self.encoder.backbone.tokenizer, self.encoder.sizes
        whole = min(_WHOLE_TEXT_TOKENS, sizes.max_length - 2)
        pieces = [
            [ids]
            if len(ids) <= whole
            else [one.ids for one in split_into_windows(tokenizer, text, min(whole, WINDOW_TOKENS))]
            for text, ids in zip(texts, tokenizer.encode(texts), strict=True)
        ]
        sequences = [tokenizer.single(ids) for parts in pieces for ids in parts[:MOST_WINDOWS]]
        vectors = (
            states[0] if self._pools_first_token else states.mean(0)
            for first in range(0, len(sequences), 256)
            for states in self.encoder.activations(sequences[first : first + 256], sizes.layers)
        )
        return [
            Embedding(
                unit(np.array([next(vectors) for _ in parts[:MOST_WINDOWS]])),
                len(parts) > MOST_WINDOWS,
            )
            for parts in pieces
        ]


class TextPrototypes(NamedTuple):
    centre: np.ndarray  # [D]
    directions: np.ndarray  # [C, D], unit vectors; zero for a label with no example or wording.

    def similarity(self, windows: np.ndarray) -> np.ndarray:
        """Each label's cosine with the text, in the window where it is highest: → [C]."""
        return (unit(windows - self.centre) @ self.directions.T).max(0)


def _from_sums(sums: np.ndarray, sizes: np.ndarray) -> TextPrototypes:
    known = sizes > 0
    means = sums / np.where(known, sizes, 1)[:, None]
    centre = means[known].mean(0) if known.sum() > 1 else np.zeros(sums.shape[1], np.float32)
    return TextPrototypes(centre, unit(means - centre) * known[:, None])


@dataclasses.dataclass(frozen=True)
class ClassMeans:
    """`membership` [N, C] marks each example's labels; `names` [C, D] is zero without a wording."""

    vectors: np.ndarray
    membership: np.ndarray
    names: np.ndarray

    @functools.cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        sums = self.membership.T @ self.vectors + NAME_WEIGHT * self.names
        sizes = self.membership.sum(0) + NAME_WEIGHT * self.names.any(1)
        return sums.astype(np.float32), sizes.astype(np.float32)

    def prototypes(self) -> TextPrototypes:
        return _from_sums(*self._totals)

    def held_out_similarity(self, example: int) -> np.ndarray:
        """[C], from prototypes made without that example."""
        (sums, sizes), own = self._totals, self.membership[example]
        vector = self.vectors[example]
        return _from_sums(sums - own[:, None] * vector, sizes - own).similarity(vector[None])
