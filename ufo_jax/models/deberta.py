"""DeBERTa-v3 (He, Gao and Chen 2021), whose attention sees distances and no absolute position.

Packed sequences are contiguous, so a distance within a row is the distance within the sequence.
"""

from collections.abc import Iterator

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from ufo_jax.models.family import (
    Architecture,
    Config,
    Family,
    Layer,
    Packed,
    Params,
    Tensors,
    Weight,
    layer_norm,
    module_weights,
)
from ufo_jax.models.layers import einsum, exact_gelu, normalise, parameter


class Embeddings(nn.Module):
    architecture: Architecture

    @nn.compact
    def __call__(self, packed: Packed) -> jax.Array:
        model = self.architecture
        words = parameter(
            self, "words", nn.initializers.normal(0.02), model.vocabulary, model.width
        )
        return layer_norm(model, "norm")(words[packed.values])


class DebertaLayer(Layer):
    def positioned(
        self, query: jax.Array, key: jax.Array, relative: Params | None
    ) -> tuple[jax.Array, jax.Array | None]:
        """Token i scores token j by (q_i·k_j + q_i·K(i − j) + k_j·Q(i − j)) / √(3K)."""
        assert relative is not None
        model, (_, length, heads, head_width) = self.architecture, query.shape
        longest = model.table_length(length)
        distances = np.arange(longest, -longest, -1)  # The first is spare: see `_by_distance`.
        rows = distance_rows(distances, model.buckets, model.positions)
        table = normalise(relative["table"][rows], **relative["norm"], epsilon=model.epsilon)
        keys, queries = (
            f(table).reshape(-1, heads, head_width) * (3 * head_width) ** -0.5
            for f in (self.key, self.query)
        )
        keys, queries = (
            jax.lax.slice_in_dim(whole, longest - length, longest + length)
            for whole in (keys, jnp.roll(queries[::-1], 1, 0))
        )
        to_position = _by_distance(query, keys)
        from_position = _by_distance(key, queries).swapaxes(2, 3)
        return query * 3**-0.5, (to_position + from_position).swapaxes(0, 1)


def _by_distance(tokens: jax.Array, table: jax.Array) -> jax.Array:
    """[R, L, H, K] and [2L, H, K] → [H, R, L, L], where [i, j] is token i · table[L − i + j].

    Reading the products in rows that are one shorter shifts each by one, with no gather.
    """
    products = einsum("rlhk,phk->hrlp", tokens, table)  # In this order it needs no transpose.
    *outer, length, _ = products.shape
    flat = jax.lax.slice_in_dim(products.reshape(*outer, -1), length, None, axis=-1)
    return jax.lax.slice_in_dim(flat.reshape(*outer, length, -1), 0, length, axis=-1)


def distance_rows(distances: np.ndarray, buckets: int, farthest: int) -> np.ndarray:
    """Each signed distance's row of the table: exact when near, logarithmic when far."""
    exact, size = buckets // 2, np.abs(distances)
    growth = np.log(np.maximum(size, exact) / exact) / np.log((farthest - 1) / exact)
    far = np.ceil(growth * (exact - 1) - 1e-6).astype(int) + exact
    signed = np.sign(distances) * np.where(size <= exact, size, far)
    return np.clip(signed + buckets, 0, 2 * buckets - 1)


def _weights(model: Architecture, tensors: Tensors) -> Iterator[Weight]:
    width = model.width
    yield Weight("embeddings/words", "embeddings.word_embeddings.weight", (model.vocabulary, width))
    yield from module_weights("embeddings/norm", "embeddings.LayerNorm", width)
    yield Weight("relative/table", "encoder.rel_embeddings.weight", (2 * model.buckets, width))
    yield from module_weights("relative/norm", "encoder.LayerNorm", width)


def _requires(config: Config) -> list[tuple[str, object, object]]:
    """Version 2 has the same `model_type`, and differs in these."""
    terms = config.get("pos_att_type") or []
    terms = terms.split("|") if isinstance(terms, str) else terms
    farthest, positions = (
        config.get("max_relative_positions", -1),
        config["max_position_embeddings"],
    )
    defaults_and_needs = {
        "relative_attention": (False, True),
        "share_att_key": (False, True),
        "position_biased_input": (True, False),
        "norm_rel_ebd": ("none", "layer_norm"),
        "type_vocab_size": (0, 0),
        "conv_kernel_size": (0, 0),
        "pooler_hidden_act": ("gelu", "gelu"),
    }
    return [
        ("pos_att_type", sorted(terms), ["c2p", "p2c"]),
        ("max_relative_positions", farthest if farthest > 0 else positions, positions),
        *((key, config.get(key, usual), need) for key, (usual, need) in defaults_and_needs.items()),
    ]


DEBERTA = Family(
    name="deberta-v2",
    prefix="deberta.",
    embeddings=Embeddings,
    layer=DebertaLayer,
    weights=_weights,
    sizes=lambda config: {"buckets": config["position_buckets"]},
    requires=_requires,
    spellings={f"self.{part}_proj.": f"self.{part}." for part in ("query", "key", "value")},
    outside_prefix=("pooler.", "classifier."),
    activation=exact_gelu,
)
