"""A sentence encoder: texts → unit vectors."""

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
from ufo_jax.runtime.runner import Runner, runner_for

DEFAULT_ENCODER = "intfloat/e5-base-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_E5 = re.compile(r"\be5-(small|base|large)\b")
_E5_PREFIX = "query: "  # What these encoders were trained to see before a text.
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
    runner: Runner
    prefix: str = ""

    @classmethod
    def load(cls, name: str, bfloat16: bool) -> "SentenceEncoder":
        prefix = _E5_PREFIX if _E5.search(Path(name).name) else ""
        return cls(runner_for(load_backbone(name, "sentence"), bfloat16), prefix)

    @classmethod
    def beside(cls, nli: Runner, name: str) -> "SentenceEncoder":
        """At the NLI model's precision; "default" is one that knows its languages."""
        if name == "default":
            usual = MULTILINGUAL_ENCODER if nli.backbone.tokenizer.multilingual else DEFAULT_ENCODER
            name = os.environ.get("UFO_JAX_ENCODER") or usual
        return cls.load(name, nli.architecture.bfloat16)

    @functools.cached_property
    def _pools_first_token(self) -> bool:
        file = self.runner.backbone.location.folder / "1_Pooling" / "config.json"
        if not file.exists():
            return False
        settings = json.loads(file.read_bytes())
        modes = {key for key, on in settings.items() if key.startswith("pooling_mode_") and on}
        mode = settings.get("pooling_mode") or "+".join(key.split("_")[2] for key in sorted(modes))
        if mode not in ("cls", "mean"):
            raise InputError(f"{file} asks for {mode} pooling; give an encoder with mean or cls")
        return mode == "cls"

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([embedding.vector for embedding in self.embed(texts)])

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        tokenizer, architecture = self.runner.backbone.tokenizer, self.runner.architecture
        (prefix,) = tokenizer.encode([self.prefix])
        whole = min(_WHOLE_TEXT_TOKENS, architecture.max_length - 2 - len(prefix))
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
            for states, _ in self.runner.activations(
                sequences[first : first + 256], architecture.layers
            )
        )
        return [
            Embedding(
                unit(np.array([next(vectors) for _ in parts[:MOST_WINDOWS]])),
                len(parts) > MOST_WINDOWS,
            )
            for parts in pieces
        ]
