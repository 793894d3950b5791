"""Algorithm 1's step. Each device holds part of an episode; sums are reduced across them."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax

from ufo_jax.models import matching, roberta
from ufo_jax.models.heads import Head
from ufo_jax.models.roberta import Architecture, Params, layer_name
from ufo_jax.runtime.devices import AXIS
from ufo_jax.training import losses
from ufo_jax.training.batches import Batch
from ufo_jax.training.optimiser import make_optimiser
from ufo_jax.training.recipes import Recipe

# Past this many activations on a device (tokens × width × layers), recompute them going back.
REMATERIALISE_ABOVE = 20_000_000
_LEAST_MEMORY = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


class State(NamedTuple):
    """`params` holds what stands above the frozen layers, which never enter the step."""

    params: Params
    optimiser: optax.OptState


@dataclasses.dataclass(frozen=True)
class Setup:
    """Everything that the compiled step depends on, apart from its shapes."""

    sizes: Architecture
    recipe: Recipe
    head: Head

    @property
    def depth(self) -> int:
        return self.recipe.depth(self.sizes)

    def optimiser(self) -> optax.GradientTransformation:
        return make_optimiser(self.recipe, self.depth, self.head)


def encode(setup: Setup, params: Params, batch: Batch, key: jax.Array) -> jax.Array:
    """RoBERTa(x) from the frozen layers' output: → [N, D]."""
    layer = roberta.Layer(setup.sizes, setup.recipe.dropout)
    last = setup.sizes.layers - 1

    def run(index: int, hidden: Any, *inputs: Any, method: str = "__call__") -> Any:
        rngs = {"dropout": jax.random.fold_in(key, index)}
        variables = {"params": params[layer_name(index)]}
        return layer.apply(variables, hidden, batch.segments, *inputs, rngs=rngs, method=method)

    hidden: Any = batch.hidden
    large = hidden.size * (last - setup.depth) > REMATERIALISE_ABOVE
    # What lies between the matrix products is always cheaper to recompute than to keep.
    kept = None if large else jax.checkpoint_policies.dots_saveable
    for index in range(setup.depth, last):
        whole_layer = functools.partial(run, index)
        hidden = jax.checkpoint(whole_layer, policy=kept)(hidden)
    if setup.head.kind == "spans":
        return roberta.span_sums(run(last, hidden), batch.segments, batch.marks, len(batch.starts))
    first_tokens = run(last, hidden, batch.starts, method="first_tokens")
    return roberta.hidden_layer(params["hidden"], first_tokens)


def episode_prototypes(setup: Setup, features: jax.Array, batch: Batch) -> jax.Array:
    """[6, D], or [Q, 6, D] when each query meets prototypes made without its own example."""
    sums, sizes = jax.lax.psum(matching.class_sums(features, jnp.asarray(batch.membership)), AXIS)
    if setup.recipe.leave_one_out:
        by_group = jnp.einsum("ng,np->ngp", batch.groups, batch.membership)
        own_sums, own_sizes = jax.lax.psum(matching.class_sums(features, by_group), AXIS)
        own = batch.groups[batch.queries]
        sums = sums - jnp.einsum("qg,gpd->qpd", own, own_sums)
        sizes = sizes - own @ own_sizes
    if setup.head.kind == "nearest":  # It learns on source episodes alone.
        return matching.prototypes(sums, sizes.at[..., 3:].set(0))
    return matching.prototypes(sums, sizes)


def episode_loss(
    params: Params, setup: Setup, batch: Batch, key: jax.Array
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """This device's share of l = l_S + l_T, and of the metrics."""
    encoder_key, head_key = jax.random.split(key)
    features = encode(setup, params, batch, encoder_key)
    head = setup.head
    log_probs, lean = (Head("nearest") if head.kind == "nearest" else head).apply(
        params,
        episode_prototypes(setup, features, batch) if head.uses_prototypes else jnp.zeros(()),
        features[batch.queries],
        bfloat16=setup.sizes.bfloat16,
        dropout=setup.recipe.dropout,
        key=head_key,
    )
    chex.assert_equal_shape([log_probs, batch.allowed])
    source_loss, target_loss = (
        losses.pair_loss(log_probs, jnp.asarray(batch.allowed)) @ batch.weights
    )
    if setup.recipe.ranking != "none":
        groups = jnp.asarray(batch.groups[batch.queries] * (batch.weights[:, 1:] > 0))
        right = jnp.asarray(batch.allowed[:, 0])
        sums = losses.ranking_sums(log_probs, right, groups, setup.recipe.ranking)
        ranking_loss = losses.ranking_loss(jax.lax.psum(sums, AXIS))
        target_loss = target_loss + ranking_loss / jax.lax.psum(1, AXIS)
    metrics = {"l_S": source_loss, "l_T": target_loss}
    if head.has_block:
        metrics["lambda"] = lean @ batch.weights[:, 1]
    return source_loss + target_loss, metrics


def train_step(
    setup: Setup, state: State, batch: Batch, seed: jax.Array, step: jax.Array
) -> tuple[State, dict[str, jax.Array]]:
    key = jax.random.fold_in(jax.random.key(seed), step)
    key = jax.random.fold_in(key, jax.lax.axis_index(AXIS))
    shares = jax.grad(episode_loss, has_aux=True)(state.params, setup, batch, key)
    # On one device the sum would only copy every gradient.
    gradients, metrics = jax.lax.psum(shares, AXIS) if jax.lax.axis_size(AXIS) > 1 else shares
    updates, optimiser = setup.optimiser().update(gradients, state.optimiser, state.params)
    params: Any = optax.apply_updates(state.params, updates)
    return State(params, optimiser), metrics


@functools.lru_cache(maxsize=2)
def compiled_step(
    setup: Setup, devices: tuple[jax.Device, ...], shape: tuple[int, ...]
) -> Callable[..., tuple[State, dict[str, jax.Array]]]:
    """`shape` is only part of the key: dropping an old entry frees its compiled program."""
    step = jax.pmap(
        functools.partial(train_step, setup),
        AXIS,
        in_axes=(None, 0, None, None),
        out_axes=None,
        donate_argnums=0,
        devices=devices,
    )
    on_one_cpu = len(devices) == 1 and devices[0].platform == "cpu"
    return _scheduled_for_memory(step) if on_one_cpu else step


def _scheduled_for_memory(step: Any) -> Callable[..., Any]:
    """A CPU maps a step's scratch memory anew each time, so less of it is also faster."""
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            lowered = step.lower(*arguments)
            try:
                compiled = lowered.compile(_LEAST_MEMORY)
            except jax.errors.JaxRuntimeError:  # XLA's options come and go between releases.
                compiled = lowered.compile()
        return compiled(*arguments)

    return call
