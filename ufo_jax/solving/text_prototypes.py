"""Prototypes of the text alone, from a sentence encoder. Used in classification only.

Axes: N texts, C labels, D encoder width.
"""

import dataclasses
import functools
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ufo_jax.data.windows import MOST_WINDOWS, WINDOW_TOKENS, split_into_windows
from ufo_jax.errors import InputError
from ufo_jax.models.backbone import load_backbone
from ufo_jax.runtime.encoder import Encoder, encoder_for

DEFAULT_ENCODER = "intfloat/e5-base-v2"
_E5 = re.compile(r"\be5-(small|base|large)\b")
_E5_PREFIX = "query: "  # What these encoders were trained to see before a text.
_WHOLE_TEXT_TOKENS = 254
_FOLDS = 8
_NAME_WEIGHT = 2.5  # A label's hypothesis counts as this many examples.
_SHRINKAGE = 3.0  # A direction counts half once the noise along it adds up to this many examples.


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
    prefix: str = ""

    @classmethod
    def load(cls, name: str, bfloat16: bool, revision: str | None = None) -> "SentenceEncoder":
        if name == "default":
            name = os.environ.get("UFO_JAX_ENCODER") or DEFAULT_ENCODER
        prefix = _E5_PREFIX if _E5.search(Path(name).name) else ""
        return cls(encoder_for(load_backbone(name, "sentence", revision), bfloat16), prefix)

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
        (prefix,) = tokenizer.encode([self.prefix])
        whole = min(_WHOLE_TEXT_TOKENS, sizes.max_length - 2 - len(prefix))
        pieces = [
            [ids]
            if len(ids) <= whole
            else [one.ids for one in split_into_windows(tokenizer, text, min(whole, WINDOW_TOKENS))]
            for text, ids in zip(texts, tokenizer.encode(texts), strict=True)
        ]
        sequences = [
            tokenizer.single([*prefix, *ids]) for parts in pieces for ids in parts[:MOST_WINDOWS]
        ]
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
    directions: np.ndarray  # [C, D], of length 1 or less; zero with no example or wording.

    def similarity(self, windows: np.ndarray) -> np.ndarray:
        """How far the text points each label's way, in the window where it is furthest: → [C]."""
        return (unit(windows - self.centre) @ self.directions.T).max(0)


def discriminants(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis: [C, D] class means, and [N, D] examples less their means.

    Examples of one label differ in topic and style, and those directions are damped. With few
    examples this is near `unit(signal)`; with hundreds it tells close labels apart much better.
    """
    if len(noise) < noise.shape[1]:  # The same result from a smaller system.
        overlap = _SHRINKAGE * np.eye(len(noise)) + noise @ noise.T
        damped = signal - np.linalg.solve(overlap, noise @ signal.T).T @ noise
    else:
        scatter = np.eye(noise.shape[1]) + noise.T @ noise / _SHRINKAGE
        damped = np.linalg.solve(scatter, signal.T).T
    return damped / np.sqrt(np.maximum((damped * signal).sum(1, keepdims=True), 1e-12))


@dataclasses.dataclass(frozen=True)
class ClassMeans:
    """`membership` [N, C] marks each example's labels; `names` [C, D] is zero without a wording."""

    vectors: np.ndarray
    membership: np.ndarray
    names: np.ndarray

    def prototypes(self, used: np.ndarray | slice = slice(None)) -> TextPrototypes:
        """Each label's direction from the centre: its examples, plus its hypothesis.

        Hypotheses share a template and so lie close together. What sets each apart from the
        others is scaled to an example's length first, or a single example would drown it.
        """
        vectors, membership = self.vectors[used], self.membership[used]
        worded = np.asarray(self.names.any(1))
        sums, counts = membership.T @ vectors, membership.sum(0)
        shared = self.names[worded].mean(0) if worded.sum() > 1 else np.zeros_like(self.names[0])
        sizes = counts + _NAME_WEIGHT * worded
        means = (sums + _NAME_WEIGHT * self.names)[sizes > 0] / sizes[sizes > 0, None]
        centre = means.mean(0) if len(means) > 1 else np.zeros_like(shared)
        seen = counts > 0
        typical = (sums[seen] / counts[seen, None]).mean(0) if seen.sum() > 1 else centre
        wording = unit(self.names - shared) * worded[:, None]
        offsets = vectors - typical
        if len(offsets):  # Encoders differ severalfold in how far apart they put texts.
            offsets = offsets / max(np.linalg.norm(offsets, axis=1).mean(), 1e-6)
        signal = (membership.T @ offsets + _NAME_WEIGHT * wording) / np.maximum(sizes, 1)[:, None]
        directions = discriminants(signal, noise=offsets - membership @ signal)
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
