"""A sentence encoder: texts → unit vectors."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.windows import MOST_WINDOWS, WINDOW_TOKENS, split_into_windows
from ufo_jax.errors import InputError
from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.encoder import Encoder
from ufo_jax.progress import progress_bar

_WHOLE_TEXT_TOKENS = 254  # A longer text is read in windows, so that one sentence can decide.
_SHORTEST_WINDOW = 4
_SEQUENCES_AT_ONCE = 256
Transform = Callable[[np.ndarray], np.ndarray]
POOLINGS: dict[str, Transform] = {  # [tokens, D] → [D]
    "cls": lambda states: states[0],
    "max": lambda states: states.max(0),
    "mean": lambda states: states.mean(0),
    "mean_sqrt_len_tokens": lambda states: states.sum(0) / len(states) ** 0.5,
}
ACTIVATIONS: dict[str, Transform] = {"Tanh": np.tanh, "Identity": lambda vector: vector}


class EncoderSpec(NamedTuple):
    """How a text's vector is made, as the encoder declares it."""

    prefix: str = ""
    pooling: Sequence[str] = ("mean",)
    pools_prefix: bool = True
    lower_case: bool = False
    max_length: int = 512
    modules: Sequence[str] = ()  # After pooling: "Normalize", or a Dense module's activation.
    prefix_apart: bool = False  # Whether the prefix is tokenized apart from the text.

    @property
    def is_linear(self) -> bool:
        """Whether a text's vector points along a weighted sum of its tokens' states."""
        return (
            len(self.pooling) == 1
            and "max" not in self.pooling
            and {*self.modules} <= {"Normalize"}
        )

    def pool(self, states: np.ndarray, dense: Mapping[str, np.ndarray]) -> np.ndarray:
        """[tokens, D] → the text's vector. `dense` holds the Dense modules' weights."""
        vector = np.concatenate([POOLINGS[mode](states) for mode in self.pooling])
        for n, module in enumerate(self.modules):
            if module == "Normalize":
                vector = unit(vector)
            else:
                vector = ACTIVATIONS[module](dense[f"{n}.weight"] @ vector + dense[f"{n}.bias"])
        return vector


class Embedding(NamedTuple):
    """Unit vectors [windows, D]; a short text has one. Either kind may have gone unasked for."""

    windows: np.ndarray  # Under the checkpoint's weights
    truncated: bool
    tuned: np.ndarray  # Under the trained weights, if there are any, and otherwise the same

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
    encoder: Encoder
    spec: EncoderSpec
    dense: Mapping[str, np.ndarray]

    def vectors(self, texts: Sequence[str], progress: str | None = None) -> np.ndarray:
        return np.array([embedding.vector for embedding in self.embed(texts, progress)])

    def tuned_vectors(self, texts: Sequence[str]) -> np.ndarray:
        found = self.embed(texts, frozen=False)
        return unit(np.array([embedding.tuned.mean(0) for embedding in found]))

    def embed(
        self, texts: Sequence[str], progress: str | None = None, *, frozen: bool = True
    ) -> list[Embedding]:
        """`progress` names a progress bar. Without `frozen`, only the tuned vectors are made."""
        pieces = list(self._windows(texts))
        single, unpooled = self.encoder.tokenizer.single, self.prompt.unpooled
        sequences = [single(ids) for parts in pieces for ids in parts[:MOST_WINDOWS]]
        both = frozen and self.encoder.traits.tuned
        read = self.encoder.frozen_and_tuned if both else self.encoder.token_states
        pooled: list[list[np.ndarray]] = []
        with progress_bar(progress, len(sequences)) as bar:
            for first in range(0, len(sequences), _SEQUENCES_AT_ONCE):
                for states in (found := read(sequences[first : first + _SEQUENCES_AT_ONCE])):
                    kinds = states[unpooled:].swapaxes(0, 1) if both else [states[unpooled:]]
                    pooled.append([self.spec.pool(one, self.dense) for one in kinds])
                bar.update(len(found))
        vectors, first, embeddings = unit(np.array(pooled)), 0, []
        for parts in pieces:
            own = vectors[first : (first := first + min(len(parts), MOST_WINDOWS))]
            windows = own[:, 0] if frozen else own[:0, 0]
            embeddings.append(Embedding(windows, len(parts) > MOST_WINDOWS, own[:, -1]))
        return embeddings

    def openings(self, texts: Sequence[str]) -> list[np.ndarray]:
        """The tokens of each text's first window."""
        return [self.encoder.tokenizer.single(parts[0]) for parts in self._windows(texts)]

    def token_weights(self, count: int) -> np.ndarray:
        """Each token's weight in a text's vector, for a spec that `is_linear`."""
        return self.spec.pool(np.eye(count, dtype=np.float32)[self.prompt.unpooled :], {})

    def _cased(self, text: str) -> str:
        return text.lower() if self.spec.lower_case else text

    @functools.cached_property
    def prompt(self) -> Prompt:
        tokenizer, words = self.encoder.tokenizer, self._cased(self.spec.prefix)
        # A window brings its own leading space.
        whole, prefix = tokenizer.encode(
            [words, words if self.spec.prefix_apart else words.rstrip()]
        )
        limit = min(self.spec.max_length, self.encoder.traits.max_length)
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
        tokenizer, texts = self.encoder.tokenizer, [self._cased(text) for text in texts]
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
