"""BERT and its kin with absolute positions: RoBERTa, XLM-RoBERTa and MPNet."""

import dataclasses
from collections.abc import Iterator

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from ufo_jax.models.family import (
    Architecture,
    Family,
    Layer,
    Packed,
    Params,
    Tensors,
    Weight,
    layer_norm,
    module_weights,
)
from ufo_jax.models.layers import MASKED, Array, einsum, parameter

_TOKEN_TYPES = "embeddings.token_type_embeddings.weight"
_DISTANCES = "encoder.relative_attention_bias.weight"


class Embeddings(nn.Module):
    architecture: Architecture

    @nn.compact
    def __call__(self, packed: Packed) -> jax.Array:
        model, init = self.architecture, nn.initializers.normal(0.02)
        words = parameter(self, "words", init, model.vocabulary, model.width)
        places = parameter(self, "positions", init, model.positions, model.width)
        summed = words[packed.values] + places[packed.positions + model.first_position]
        if self.has_variable("params", "token_types"):
            marked = packed.sides if model.typed_pairs else 0
            summed += jnp.take(self.get_variable("params", "token_types"), marked, 0, mode="clip")
        return layer_norm(model, "norm")(summed)


class BertLayer(Layer):
    def first_tokens(
        self, hidden: Array, segments: Array, relative: Params | None, starts: Array
    ) -> jax.Array:
        """With one query a sequence, it is cheaper to move the key and value weights onto the
        query's side than to project every token. The key's bias cancels in the softmax.
        """
        heads, width = self.architecture.heads, self.architecture.width
        rows, columns = jnp.divmod(starts, hidden.shape[1])
        first, context = hidden[rows, columns], hidden[rows]
        query = self.query(first).reshape(-1, heads, width // heads) * (width // heads) ** -0.5
        moved = einsum("nhk,hkd->nhd", query, self.key.weight.reshape(heads, -1, width))
        scores = einsum("nhd,nld->nhl", moved, context)
        together = segments[rows] == segments[rows, columns][:, None]
        weights = jax.nn.softmax(jnp.where(together[:, None], scores, MASKED))
        pooled = einsum("nhl,nld->nhd", weights, context)
        mixed = einsum("nhd,hkd->nhk", pooled, self.value.weight.reshape(heads, -1, width))
        return self.finish(first, mixed.reshape(first.shape) + self.value.bias)


class MPNetLayer(Layer):
    def positioned(
        self, query: jax.Array, key: jax.Array, relative: Params | None
    ) -> tuple[jax.Array, jax.Array | None]:
        assert relative is not None
        length = query.shape[1]
        buckets = distance_buckets(self.architecture.table_length(length))
        return query, relative["bias"].T[:, jax.lax.slice(buckets, (0, 0), (length, length))]


def distance_buckets(length: int, buckets: int = 32, farthest: int = 128) -> np.ndarray:
    """MPNet's [L, L] table of distances: exact when near, logarithmic when far."""
    offset = np.arange(length)[None, :] - np.arange(length)[:, None]
    side, exact = buckets // 2, buckets // 4
    distance = np.abs(offset)
    growth = np.log(np.maximum(distance, 1) / exact) / np.log(farthest / exact)
    far = np.minimum(exact + (growth * (side - exact) + 1e-6).astype(int), side - 1)
    return np.where(distance < exact, distance, far) + side * (offset > 0)


def _weights(model: Architecture, tensors: Tensors) -> Iterator[Weight]:
    width = model.width
    yield Weight("embeddings/words", "embeddings.word_embeddings.weight", (model.vocabulary, width))
    yield Weight(
        "embeddings/positions", "embeddings.position_embeddings.weight", (model.positions, width)
    )
    yield from module_weights("embeddings/norm", "embeddings.LayerNorm", width)
    if _TOKEN_TYPES in tensors:
        yield Weight("embeddings/token_types", _TOKEN_TYPES, (len(tensors[_TOKEN_TYPES]), width))
    if model.family is MPNET:
        yield Weight("relative/bias", _DISTANCES, (32, model.heads))


BERT = Family(
    name="bert",
    prefix="bert.",
    embeddings=Embeddings,
    layer=BertLayer,
    weights=_weights,
    sizes=lambda config: {},
    requires=lambda config: [
        ("position_embedding_type", config.get("position_embedding_type", "absolute"), "absolute")
    ],
)
ROBERTA = dataclasses.replace(
    BERT,
    name="roberta",
    prefix="roberta.",
    sizes=lambda config: {"first_position": config.get("pad_token_id", 1) + 1},
    head=("classifier.dense", "classifier.out_proj"),
)
XLM_ROBERTA = dataclasses.replace(ROBERTA, name="xlm-roberta")
MPNET = dataclasses.replace(
    ROBERTA,
    name="mpnet",
    prefix="mpnet.",
    layer=MPNetLayer,
    spellings={
        "attention.attn.q.": "attention.self.query.",
        "attention.attn.k.": "attention.self.key.",
        "attention.attn.v.": "attention.self.value.",
        "attention.attn.o.": "attention.output.dense.",
        "attention.LayerNorm.": "attention.output.LayerNorm.",
    },
)
