"""Equations 1 to 11 of Yin et al. 2020: prototypes, the matching block and the gate.

Axes: N examples, Q queries, P prototypes, D model width. Classes come in the order entailment,
neutral, contradiction; the source's three prototypes come before the target's.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp

from ufo_jax.models.layers import Array, Dropout, Linear, einsum, project

_uniform = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform", in_axis=-1, out_axis=-2)


def class_sums(features: Array, membership: Array) -> tuple[jax.Array, jax.Array]:
    """[N, D] and [N, ...] → each class's sum [..., D] and size [...]. Both add across devices."""
    return einsum("n...,nd->...d", membership, features), jnp.sum(membership, 0)


def prototypes(sums: jax.Array, sizes: jax.Array) -> jax.Array:
    """Equation 1, the class means: [..., 6, D] and [..., 6] → [..., 6, D].

    A two-way target's negatives are members of both neutral and contradiction, so these share
    one prototype. A target class with no example takes the source's.
    """
    means = sums / jnp.maximum(sizes, 1)[..., None]
    source, target = means[..., :3, :], means[..., 3:, :]
    return jnp.concatenate([source, jnp.where(sizes[..., 3:, None] > 0, target, source)], -2)


def sizes_without(sizes: jax.Array, own: jax.Array) -> jax.Array:
    """The classes' sizes [6] less each query's own example's [Q, 6].

    Where that empties a target class, all three count as empty: the gap would name the label.
    """
    left = sizes - own
    emptied = ((left == 0) & (sizes > 0)).any(-1, keepdims=True)
    return jnp.where(emptied & (jnp.arange(6) >= 3), 0, left)


class MatchingBlock(nn.Module):
    """Equations 2 to 7, less the last sigmoid: [P, D] or [Q, P, D], and [Q, D] → [Q, P]."""

    dropout: float = 0.0
    silent_start: bool = False  # W5 = 0, so that every score starts at one half.
    bfloat16: bool = False

    @nn.compact
    def __call__(self, prototypes: Array, queries: Array) -> jax.Array:
        width = queries.shape[-1]
        drop = Dropout(self.dropout)

        def dense(name: str, x: jax.Array, outputs: int) -> jax.Array:
            return Linear(x.shape[-1], outputs, self.bfloat16, _uniform, name=name)(x)

        p, q = prototypes, queries[:, None]
        joined = jnp.concatenate(jnp.broadcast_arrays(p, q, p * q, p - q), -1)  # (2)
        r1 = drop(jnp.tanh(self._first_layer(p, q))) + joined  # (3)
        r2 = drop(jnp.tanh(dense("w2", r1, 4 * width))) + r1  # (4)
        r3 = drop(jnp.tanh(dense("w3", r2, 2 * width)))  # (5)
        r4 = drop(jnp.tanh(dense("w4", r3, width)))  # (6)
        last_init = nn.initializers.zeros if self.silent_start else _uniform
        return Linear(width, 1, weight_init=last_init, name="w5")(r4)[..., 0]  # (7)

    def _first_layer(self, p: Array, q: Array) -> jax.Array:
        """W1 [p, q, p∘q, p − q], by blocks of columns: only p∘q needs a product for each pair."""
        width = q.shape[-1]
        init = nn.initializers.variance_scaling(1 / 12, "fan_in", "uniform", -1, -2)
        on_p, on_q, on_product, on_difference = (
            self.param(f"w1_{part}", init, (4 * width, width))
            for part in ("prototype", "query", "product", "difference")
        )
        return (
            project(p, on_p + on_difference, self.bfloat16)
            + project(q, on_q - on_difference, self.bfloat16)
            + project(p * q, on_product, self.bfloat16)
            + self.param("w1_bias", nn.initializers.zeros, (4 * width,))
        )


class Gate(nn.Module):
    """Equations 8 to 11, less the softmax: g_S and g_T, each [Q, 3] → the mixture and λ.

    W6 starts as 6·I with a bias of −3, because a random one scrambles the classes.
    """

    @nn.compact
    def __call__(self, source: jax.Array, target: jax.Array) -> tuple[jax.Array, jax.Array]:
        w6 = nn.Dense(
            3,
            kernel_init=lambda *_: 6 * jnp.eye(3),
            bias_init=nn.initializers.constant(-3.0),
            precision="highest",
            name="w6",
        )
        w7 = nn.Dense(3, kernel_init=nn.initializers.zeros, precision="highest", name="w7")
        from_source = nn.sigmoid(w6(source))  # (8)
        from_target = nn.sigmoid(w6(target))  # (9)
        gate = nn.sigmoid(w7(jnp.concatenate([source, target], -1)))  # (10)
        return gate * from_source + (1 - gate) * from_target, gate  # (11)
