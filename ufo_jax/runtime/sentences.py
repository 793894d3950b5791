"""A sentence encoder: texts → unit vectors."""

import dataclasses
import functools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.windows import MOST_WINDOWS, WINDOW_TOKENS, split_into_windows
from ufo_jax.errors import InputError
from ufo_jax.models.backbone import load_backbone
from ufo_jax.models.family import Tensors
from ufo_jax.runtime.encoder_spec import (
    DEFAULT_ENCODER,
    MULTILINGUAL_ENCODER,
    EncoderSpec,
    read_spec,
    unit,
)
from ufo_jax.runtime.precision import runner_at
from ufo_jax.runtime.progress import progress_bar
from ufo_jax.runtime.runner import Runner

_WHOLE_TEXT_TOKENS = 254  # A longer text is read in windows, so that one sentence can decide.
_SHORTEST_WINDOW = 4
_SEQUENCES_AT_ONCE = 256


class Embedding(NamedTuple):
    windows: np.ndarray  # [windows, D], unit vectors; a short text has one.
    truncated: bool

    @property
    def vector(self) -> np.ndarray:
        return unit(self.windows.mean(0))


class Prompt(NamedTuple):
    """What stands before each text."""

    words: str
    ids: list[int]
    room: int  # The tokens left for a text that is read whole
    unpooled: int  # The first states, which a text's vector leaves out


@dataclasses.dataclass(frozen=True, eq=False)
class SentenceEncoder:
    runner: Runner
    spec: EncoderSpec
    dense: Tensors

    @classmethod
    def load(cls, name: str, bfloat16: bool, max_length: int = 512) -> "SentenceEncoder":
        return cls.at(name, "bfloat16" if bfloat16 else "float32", max_length)

    @classmethod
    def at(cls, name: str, precision: str, max_length: int = 512) -> "SentenceEncoder":
        backbone = load_backbone(name, "sentence")
        spec, dense = read_spec(backbone)
        spec = spec._replace(max_length=min(spec.max_length, max_length))
        return cls(runner_at(backbone, precision), spec, dense)

    @classmethod
    def beside(cls, nli: Runner, name: str, max_length: int) -> "SentenceEncoder":
        """At the NLI model's precision; "default" is one that knows its languages."""
        if name == "default":
            usual = MULTILINGUAL_ENCODER if nli.backbone.tokenizer.multilingual else DEFAULT_ENCODER
            name = os.environ.get("UFO_JAX_ENCODER") or usual
        return cls.at(name, nli.precision, max_length)

    def vectors(self, texts: Sequence[str], progress: str | None = None) -> np.ndarray:
        return np.array([embedding.vector for embedding in self.embed(texts, progress)])

    def embed(self, texts: Sequence[str], progress: str | None = None) -> list[Embedding]:
        """`progress` names a progress bar."""
        tokenizer, layers = self.runner.backbone.tokenizer, self.runner.architecture.layers
        pieces = list(self._windows(texts))
        sequences = [tokenizer.single(ids) for parts in pieces for ids in parts[:MOST_WINDOWS]]
        unpooled = self.prompt.unpooled
        pooled: list[np.ndarray] = []
        with progress_bar(progress, len(sequences)) as bar:
            for first in range(0, len(sequences), _SEQUENCES_AT_ONCE):
                found = self.runner.activations(sequences[first:][:_SEQUENCES_AT_ONCE], layers)
                pooled += [self.spec.pool(states[unpooled:], self.dense) for states, _ in found]
                bar.update(len(found))
        vectors = iter(pooled)
        return [
            Embedding(
                unit(np.array([next(vectors) for _ in parts[:MOST_WINDOWS]])),
                len(parts) > MOST_WINDOWS,
            )
            for parts in pieces
        ]

    def _cased(self, text: str) -> str:
        return text.lower() if self.spec.lower_case else text

    @functools.cached_property
    def prompt(self) -> Prompt:
        tokenizer, words = self.runner.backbone.tokenizer, self._cased(self.spec.prefix)
        # A window brings its own leading space.
        whole, prefix = tokenizer.encode(
            [words, words if self.spec.prefix_apart else words.rstrip()]
        )
        limit = min(self.spec.max_length, self.runner.architecture.max_length)
        room = min(_WHOLE_TEXT_TOKENS, limit - 2 - len(prefix))
        if room < _SHORTEST_WINDOW:
            raise InputError(
                f"the encoder's prompt {words!r} leaves no room for a text in {limit} tokens; "
                "raise max_length (--max-length)"
            )
        unpooled = 1 + len(whole) if whole and not self.spec.pools_prefix else 0
        return Prompt(words, prefix, room, unpooled)

    def _windows(self, texts: Sequence[str]) -> Iterator[list[list[int]]]:
        """The ids of each text's windows, with the prefix."""
        tokenizer, texts = self.runner.backbone.tokenizer, [self._cased(text) for text in texts]
        words, prefix, room, _ = self.prompt
        if self.spec.prefix_apart:
            wholes = [[*prefix, *ids] for ids in tokenizer.encode(texts)]
        else:
            wholes = tokenizer.encode([words + text for text in texts])
        for text, ids in zip(texts, wholes, strict=True):
            if len(ids) <= len(prefix) + room:
                yield [ids]
            else:
                windows = split_into_windows(tokenizer, text, min(room, WINDOW_TOKENS))
                yield [[*prefix, *window.ids] for window in windows]
