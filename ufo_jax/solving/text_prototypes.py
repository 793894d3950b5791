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
_WHOLE_TEXT_TOKENS = 254
_FOLDS = 8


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


@dataclasses.dataclass(frozen=True)
class ClassMeans:
    """`membership` [N, C] marks each example's labels; `names` [C, D] is zero without a wording."""

    vectors: np.ndarray
    membership: np.ndarray
    names: np.ndarray

    def prototypes(self, used: np.ndarray | slice = slice(None)) -> TextPrototypes:
        """Each label's direction from the centre: its examples, plus its hypothesis.

        Hypotheses share a template and so lie close together. What sets each apart from the
        others is scaled to unit length first, or a single example would drown it.
        """
        membership, worded = self.membership[used], np.asarray(self.names.any(1))
        # In examples. Names tell a few labels apart well, and many labels poorly.
        name_weight = 1 + 6 / len(self.names)
        sums, counts = membership.T @ self.vectors[used], membership.sum(0)
        shared = self.names[worded].mean(0) if worded.sum() > 1 else np.zeros_like(self.names[0])
        sizes = counts + name_weight * worded
        means = (sums + name_weight * self.names)[sizes > 0] / sizes[sizes > 0, None]
        centre = means.mean(0) if len(means) > 1 else np.zeros_like(shared)
        seen = counts > 0
        typical = (sums[seen] / counts[seen, None]).mean(0) if seen.sum() > 1 else centre
        wording = unit(self.names - shared) * worded[:, None]
        directions = unit(sums - counts[:, None] * typical + name_weight * wording)
        return TextPrototypes(centre.astype(np.float32), directions.astype(np.float32))

    @functools.cached_property
    def held_out_similarity(self) -> np.ndarray:
        """[N, C], each example against prototypes made without it.

        A fold leaves out a share of every class. Leaving out one example alone would weaken only
        the right prototype, and make similarity look worse than it is.
        """
        first_label = np.where(self.membership.any(1), self.membership.argmax(1), -1)
        folds = np.zeros(len(first_label), int)
        for label in np.unique(first_label):
            folds[first_label == label] = np.arange((first_label == label).sum()) % _FOLDS
        similarity = np.zeros(self.membership.shape)
        for fold in np.unique(folds):
            centre, directions = self.prototypes(folds != fold)
            similarity[folds == fold] = unit(self.vectors[folds == fold] - centre) @ directions.T
        return similarity
