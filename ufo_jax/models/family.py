"""What a family of models must supply, and what all families share.

Axes: R rows, L tokens in a row, N sequences, H heads, K head width, D model width.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from ufo_jax.models.layers import Array, Dropout, LayerNorm, Linear, attend, exact_gelu

Params = dict[str, Any]  # Flax's tree of arrays. Its top-level keys are called parts.
Config = Mapping[str, Any]  # A checkpoint's config.json.
Tensors = dict[str, np.ndarray]
# On dev data the lower suits a new domain or task best, and the higher data like MNLI's.
# Saved models rely on these, so changing them needs a new format version.
_TAP_DEPTHS = (2 / 3, 5 / 6)
_WORD_DEPTHS = (1 / 6, 1 / 2, *_TAP_DEPTHS)  # Low layers still know how a word is spelt.


class Weight(NamedTuple):
    ours: str
    theirs: str
    shape: tuple[int, ...]


class Packed(NamedTuple):
    """Sequences laid end to end in rows. `segments` numbers them, and is −1 on padding."""

    values: Array  # Token ids [R, L], or the output of some layer [R, L, D]
    segments: Array  # [R, L]
    positions: Array  # [R, L], from 0 in each sequence
    sides: Array  # [R, L], 1 on a pair's second text and 0 elsewhere
    starts: Array  # [N], flat indices into the rows


@dataclasses.dataclass(frozen=True)
class Architecture:
    """A model's family and sizes, and the precision of its matrix products."""

    family: "Family"
    vocabulary: int
    width: int
    heads: int
    layers: int
    feed_forward: int
    positions: int
    first_position: int = 0
    epsilon: float = 1e-12
    buckets: int = 0  # How many distances between two tokens are told apart.
    typed_pairs: bool = False  # Whether the tokenizer gives a pair's second text its own type.
    bfloat16: bool = False

    @property
    def taps(self) -> tuple[int, ...]:
        """The depths at which token states are averaged. The last layer has first tokens only."""
        return self._depths(_TAP_DEPTHS)

    @property
    def word_taps(self) -> tuple[int, ...]:
        """The depths at which each token's state is read."""
        return self._depths(_WORD_DEPTHS)

    def _depths(self, shares: tuple[float, ...]) -> tuple[int, ...]:
        return tuple(sorted({min(self.layers - 1, round(one * self.layers)) for one in shares}))

    @property
    def max_length(self) -> int:
        """The most tokens that one sequence may have."""
        return min(self.positions - self.first_position, 512)

    def table_length(self, length: Any) -> int:
        """The row length to make a table of distances for. In an ONNX graph it is a symbol."""
        return length if isinstance(length, int) else self.max_length


class Layer(nn.Module):
    """A transformer layer. A family subclasses it to say how attention sees positions."""

    architecture: Architecture
    dropout: float = 0.0

    def setup(self) -> None:
        width, inner = self.architecture.width, self.architecture.feed_forward
        bfloat16 = self.architecture.bfloat16
        self.query = Linear(width, width, bfloat16)
        self.key = Linear(width, width, bfloat16)
        self.value = Linear(width, width, bfloat16)
        self.output = Linear(width, width, bfloat16)
        self.attention_norm = layer_norm(self.architecture)
        self.expand = Linear(width, inner, bfloat16)
        self.contract = Linear(inner, width, bfloat16)
        self.output_norm = layer_norm(self.architecture)
        self.drop = Dropout(self.dropout)

    def __call__(self, hidden: Array, segments: Array, relative: Params | None) -> jax.Array:
        """[R, L, D] → [R, L, D]. `relative` is the part that all layers share, if any."""
        flat = hidden.reshape(-1, hidden.shape[-1])
        return self.finish(flat, self.mix(hidden, segments, relative)).reshape(hidden.shape)

    def first_tokens(
        self, hidden: Array, segments: Array, relative: Params | None, starts: Array
    ) -> jax.Array:
        """The layer's output at `starts` alone: → [N, D]."""
        flat = jnp.reshape(hidden, (-1, hidden.shape[-1]))
        return self.finish(flat[starts], self.mix(hidden, segments, relative)[starts])

    def positioned(
        self, query: jax.Array, key: jax.Array, relative: Params | None
    ) -> tuple[jax.Array, jax.Array | None]:
        """From two [R, L, H, K]: the query to use, and what adds to the scores [R, H, L, L]."""
        return query, None

    def mix(self, hidden: Array, segments: Array, relative: Params | None) -> jax.Array:
        by_head = (*hidden.shape[:2], self.architecture.heads, -1)
        flat = hidden.reshape(-1, hidden.shape[-1])
        query, key, value = (f(flat).reshape(by_head) for f in (self.query, self.key, self.value))
        query, bias = self.positioned(query, key, relative)
        mixed = attend(query, key, value, segments, bias, self.architecture.bfloat16)
        return mixed.reshape(flat.shape)

    def finish(self, hidden: Array, mixed: jax.Array) -> jax.Array:
        hidden = self.attention_norm(hidden + self.drop(self.output(mixed)))
        return self.output_norm(hidden + self.drop(self.contract(exact_gelu(self.expand(hidden)))))


@dataclasses.dataclass(frozen=True, eq=False)
class Family:
    """One file's worth of model. `backbone.FAMILIES` lists them.

    Attributes:
        name: the `model_type` in a checkpoint's config.json.
        prefix: what begins the names of the encoder's tensors in a checkpoint with a head.
        outside_prefix: what begins the names that lack it.
        embeddings: a module from `Packed` token ids to [R, L, D].
        layer: the module of every layer.
        weights: the weights outside the layers and the head. Shared ones go under `relative/`.
        sizes: config → the fields of `Architecture` that families spell differently.
        requires: config → each field with its value and the only value that is supported.
        spellings: pieces of this family's tensor names → BERT's.
        head: the tensors of the head's hidden layer and of its classifier.
        activation: of the head's hidden layer.
    """

    name: str
    prefix: str
    embeddings: Callable[[Architecture], nn.Module]
    layer: type[Layer]
    weights: Callable[[Architecture, Tensors], Iterator[Weight]]
    sizes: Callable[[Config], dict[str, Any]]
    requires: Callable[[Config], list[tuple[str, object, object]]]
    spellings: Mapping[str, str] = dataclasses.field(default_factory=dict)
    head: tuple[str, str] = ("pooler.dense", "classifier")
    outside_prefix: tuple[str, ...] = ("classifier.",)
    activation: Callable[[jax.Array], jax.Array] = jnp.tanh

    def __repr__(self) -> str:
        return self.name


def layer_name(index: int) -> str:
    return f"layer_{index}"


def layer_norm(architecture: Architecture, name: str | None = None) -> LayerNorm:
    return LayerNorm(architecture.epsilon, name=name)


def module_weights(ours: str, theirs: str, *shape: int) -> Iterator[Weight]:
    """Those of a dense layer [out, in], or of a layer norm [width]."""
    yield Weight(f"{ours}/{'weight' if len(shape) == 2 else 'scale'}", f"{theirs}.weight", shape)
    yield Weight(f"{ours}/bias", f"{theirs}.bias", shape[:1])
