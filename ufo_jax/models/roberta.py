"""RoBERTa over packed rows. BERT and MPNet differ only in their positions.

Axes: R rows, L tokens in a row, N sequences, H heads, K head width, D model width.
`segments` [R, L] gives each token its sequence's number, and padding −1.
"""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from ufo_jax.models.layers import MASKED, Linear, attend

Params = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Architecture:
    """An encoder's sizes, and the precision of its matrix products."""

    vocabulary: int
    width: int
    heads: int
    layers: int
    feed_forward: int
    positions: int
    first_position: int = 2
    epsilon: float = 1e-5
    bfloat16: bool = False

    @property
    def max_length(self) -> int:
        """The most tokens that one sequence may have."""
        return min(self.positions - self.first_position, 512)


def layer_name(index: int) -> str:
    return f"layer_{index}"


def _layer_norm(architecture: Architecture, name: str | None = None) -> nn.LayerNorm:
    return nn.LayerNorm(epsilon=architecture.epsilon, use_fast_variance=False, name=name)


class Embeddings(nn.Module):
    """Token ids and positions from 0, both [R, L] → [R, L, D]."""

    architecture: Architecture

    @nn.compact
    def __call__(self, tokens: jax.Array, positions: jax.Array) -> jax.Array:
        sizes, init = self.architecture, nn.initializers.normal(0.02)
        words = self.param("words", init, (sizes.vocabulary, sizes.width))
        places = self.param("positions", init, (sizes.positions, sizes.width))
        token_type = self.param("token_type", init, (sizes.width,))
        summed = words[tokens] + places[positions + sizes.first_position] + token_type
        return _layer_norm(sizes, "norm")(summed)


class Layer(nn.Module):
    """One transformer layer."""

    architecture: Architecture
    dropout: float = 0.0

    def setup(self) -> None:
        sizes = self.architecture
        self.query = Linear(sizes.width, sizes.width, sizes.bfloat16)
        self.key = Linear(sizes.width, sizes.width, sizes.bfloat16)
        self.value = Linear(sizes.width, sizes.width, sizes.bfloat16)
        self.output = Linear(sizes.width, sizes.width, sizes.bfloat16)
        self.attention_norm = _layer_norm(sizes)
        self.expand = Linear(sizes.width, sizes.feed_forward, sizes.bfloat16)
        self.contract = Linear(sizes.feed_forward, sizes.width, sizes.bfloat16)
        self.output_norm = _layer_norm(sizes)
        self.drop = nn.Dropout(self.dropout, deterministic=False)

    def __call__(
        self, hidden: jax.Array, segments: jax.Array, bias: jax.Array | None = None
    ) -> jax.Array:
        """[R, L, D] → [R, L, D]."""
        by_head = (*hidden.shape[:2], self.architecture.heads, -1)
        flat = hidden.reshape(-1, hidden.shape[-1])
        mixed = attend(
            self.query(flat).reshape(by_head),
            self.key(flat).reshape(by_head),
            self.value(flat).reshape(by_head),
            segments,
            bias,
            self.architecture.bfloat16,
        )
        return self._finish(flat, mixed.reshape(flat.shape)).reshape(hidden.shape)

    def first_tokens(self, hidden: jax.Array, segments: jax.Array, starts: jax.Array) -> jax.Array:
        """The layer's output at `starts` [N], flat indices into the rows: → [N, D].

        With one query a sequence, it is cheaper to move the key and value weights onto the
        query's side than to project every token. The key's bias cancels in the softmax.
        """
        heads, width = self.architecture.heads, self.architecture.width
        rows, columns = jnp.divmod(starts, hidden.shape[1])
        first, context = hidden[rows, columns], hidden[rows]
        query = self.query(first).reshape(-1, heads, width // heads) * (width // heads) ** -0.5
        probe = jnp.einsum("nhk,hkd->nhd", query, self.key.weight.reshape(heads, -1, width))
        scores = jnp.einsum("nhd,nld->nhl", probe, context)
        together = segments[rows] == segments[rows, columns][:, None]
        weights = jax.nn.softmax(jnp.where(together[:, None], scores, MASKED))
        pooled = jnp.einsum("nhl,nld->nhd", weights, context)
        mixed = jnp.einsum("nhd,hkd->nhk", pooled, self.value.weight.reshape(heads, -1, width))
        return self._finish(first, mixed.reshape(first.shape) + self.value.bias)

    def _finish(self, hidden: jax.Array, mixed: jax.Array) -> jax.Array:
        hidden = self.attention_norm(hidden + self.drop(self.output(mixed)))
        inner = self.expand(hidden)
        inner = 0.5 * inner * (1 + jax.lax.erf(inner * 0.5**0.5))  # Exact GELU.
        return self.output_norm(hidden + self.drop(self.contract(inner)))


def hidden_layer(params: Params, first_tokens: jax.Array) -> jax.Array:
    """tanh(dense(first token)), the paper's RoBERTa(x): [N, D] → [N, D]."""
    return jnp.tanh(first_tokens @ params["weight"].T + params["bias"])


def span_sums(hidden: jax.Array, segments: Any, marks: Any, sequences: int) -> jax.Array:
    """Each sequence's sum over the tokens marked 1, beside that over those marked 2: → [N, 2D]."""
    owner = jax.nn.one_hot(segments, sequences)
    role = jax.nn.one_hot(marks - 1, 2)
    return jnp.einsum("rln,rlm,rld->nmd", owner, role, hidden).reshape(sequences, -1)


def relative_position_buckets(length: int, buckets: int = 32, reach: int = 128) -> np.ndarray:
    """MPNet's [L, L] table of distances: exact when near, logarithmic when far."""
    offset = np.arange(length)[None, :] - np.arange(length)[:, None]
    side, exact = buckets // 2, buckets // 4
    distance = np.abs(offset)
    growth = np.log(np.maximum(distance, 1) / exact) / np.log(reach / exact)
    far = np.minimum(exact + (growth * (side - exact) + 1e-6).astype(int), side - 1)
    return np.where(distance < exact, distance, far) + side * (offset > 0)
