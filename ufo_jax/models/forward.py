"""The forward pass, for every family. Scoring and training differ only in how they run a stage.

Axes: R rows, L tokens in a row, N sequences, D model width.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from ufo_jax.models.family import Architecture, Packed, Params, layer_name
from ufo_jax.models.layers import Array, einsum, project

Stage = Callable[..., jax.Array]


class Outputs(NamedTuple):
    """A pass that stops at a layer has `states`; one that goes on has `feature` and `logits`."""

    means: dict[int, jax.Array]  # By the number of layers below: `token_means`
    states: Array | None = None  # [R, L, D]
    feature: jax.Array | None = None  # [N, D], the head's hidden layer: the paper's RoBERTa(x)
    logits: jax.Array | None = None  # [N, 3]


class Mode(NamedTuple):
    """The static argument of every stage."""

    architecture: Architecture
    dropout: float


@functools.cache
def compiled(stage: Stage) -> Stage:
    return jax.jit(stage, static_argnums=0)


def forward(
    architecture: Architecture,
    params: Mapping[str, Params],
    packed: Packed,
    first: int | None = None,
    stop: int | None = None,
    *,
    taps: Sequence[int] = (),
    dropout: float = 0.0,
    key: jax.Array | None = None,
    wrap: Callable[[Stage], Stage] = lambda stage: stage,
) -> Outputs:
    """Run layers `first` to `stop`: by default, from token ids to logits.

    Args:
        packed: token ids, or with `first` the output of that many layers.
        taps: the depths, short of the last layer, at which token states are averaged.
        key: for dropout.
        wrap: transforms each stage, whose first argument is static. Scoring compiles stages one
            by one, so that one program serves every depth; training rematerialises them.
    """
    mode, last = Mode(architecture, dropout), architecture.layers - 1
    relative, segments = params.get("relative"), packed.segments
    hidden, means = packed.values, {}
    if first is None:
        # Without `starts`, whose length varies, one program serves each shape of rows.
        hidden = wrap(embed)(mode, params["embeddings"], packed._replace(starts=np.zeros(0)))
        if 0 in taps:
            means[0] = wrap(token_means)(mode, packed._replace(values=hidden))

    def layer_key(index: int) -> jax.Array | None:
        return None if key is None else jax.random.fold_in(key, index)

    for index in range(first or 0, last if stop is None else stop):
        weights = params[layer_name(index)]
        hidden = wrap(whole_layer)(mode, weights, relative, hidden, segments, layer_key(index))
        if index + 1 in taps:
            means[index + 1] = wrap(token_means)(mode, packed._replace(values=hidden))
    if stop is not None:
        return Outputs(means, states=hidden)
    top = params[layer_name(last)], relative, params["hidden"]
    feature = wrap(head_feature)(mode, *top, packed._replace(values=hidden), layer_key(last))
    return Outputs(means, None, feature, wrap(head_logits)(mode, params["classifier"], feature))


def embed(mode: Mode, params: Params, packed: Packed) -> jax.Array:
    module = mode.architecture.family.embeddings(mode.architecture)
    return jnp.asarray(module.apply({"params": params}, packed))


def whole_layer(
    mode: Mode,
    params: Params,
    relative: Params | None,
    hidden: Array,
    segments: Array,
    key: jax.Array | None,
) -> jax.Array:
    layer = mode.architecture.family.layer(*mode)
    rngs = None if key is None else {"dropout": key}
    return jnp.asarray(layer.apply({"params": params}, hidden, segments, relative, rngs=rngs))


def head_feature(
    mode: Mode,
    params: Params,
    relative: Params | None,
    dense: Params,
    packed: Packed,
    key: jax.Array | None,
) -> jax.Array:
    """The last layer, for first tokens only, and the head's hidden layer: → [N, D]."""
    family = mode.architecture.family
    first_tokens = family.layer(*mode).apply(
        {"params": params},
        *(packed.values, packed.segments, relative, packed.starts),
        rngs=None if key is None else {"dropout": key},
        method="first_tokens",
    )
    return family.activation(project(jnp.asarray(first_tokens), dense["weight"]) + dense["bias"])


def head_logits(mode: Mode, params: Params, feature: jax.Array) -> jax.Array:
    return project(feature, params["weight"]) + params["bias"]


def token_means(mode: Mode, packed: Packed) -> jax.Array:
    """Each sequence's mean state, and that of its second text alone: → [N, 2, D]."""
    owned = jnp.arange(packed.starts.shape[0])[:, None] == packed.segments.reshape(-1)
    second = owned & (packed.sides.reshape(-1) > 0)
    counted = jnp.stack([owned, second], 1).astype(jnp.float32)
    sums = einsum("npt,td->npd", counted, packed.values.reshape(-1, packed.values.shape[-1]))
    return sums / jnp.maximum(counted.sum(-1, keepdims=True), 1)


def span_sums(hidden: Array, segments: Array, marks: Array, sequences: int) -> jax.Array:
    """Each sequence's sum over the tokens marked 1, beside that over those marked 2: → [N, 2D]."""
    owner = jax.nn.one_hot(segments, sequences)
    role = jax.nn.one_hot(marks - 1, 2)
    return einsum("rln,rlm,rld->nmd", owner, role, hidden).reshape(sequences, -1)
