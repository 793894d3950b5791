"""Per-example losses."""

import jax
import jax.numpy as jnp

from ufo_jax.models.layers import einsum
from ufo_jax.tasks.base import Ranking

_SCORE_LIMIT = 30.0  # Keeps exp() finite without a maximum shared between devices.


def pair_loss(log_probs: jax.Array, allowed: jax.Array) -> jax.Array:
    """−log of the probability of the allowed classes: two [Q, 3] → [Q].

    That is −log p(label), or −log(p(n) + p(c)) for the negatives of a two-way target.
    """
    return -jax.nn.logsumexp(jnp.where(allowed > 0, log_probs, -1e30), -1)


def authors_two_way_loss(log_probs: jax.Array, allowed: jax.Array) -> jax.Array:
    """Their loss on all but RTE: a second softmax over p, or over 1 − p for a negative."""
    signs = 2 * allowed[:, :1] - 1
    return -jax.nn.log_softmax(signs * jnp.exp(log_probs))[:, 0]


def ranking_sums(
    log_probs: jax.Array, right: jax.Array, groups: jax.Array, ranking: Ranking
) -> jax.Array:
    """Each example's Σ exp(score) over its right and its wrong pairs: → [2, G].

    `right` is [Q] and `groups` is one-hot, [Q, G]. The sums add across devices.
    """
    rival = log_probs[:, 2] if ranking == "margin" else jnp.logaddexp(*log_probs[:, 1:].T)
    weights = jnp.exp(jnp.clip(log_probs[:, 0] - rival, -_SCORE_LIMIT, _SCORE_LIMIT))
    return einsum("sq,qg->sg", jnp.stack([weights * right, weights * (1 - right)]), groups)


def ranking_loss(sums: jax.Array) -> jax.Array:
    """The mean of −log softmax(right pair), over examples with both a right and a wrong pair."""
    contested = (sums > 0).all(0)
    right, wrong = jnp.where(contested, sums, 1.0)
    losses = jnp.log(right + wrong) - jnp.log(right)
    return (losses * contested).sum() / jnp.maximum(contested.sum(), 1)
