"""Algorithm 1's step. Each device holds part of an episode; sums are reduced across them."""

import dataclasses
import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax

from ufo_jax.models import matching
from ufo_jax.models.family import Architecture, Params
from ufo_jax.models.forward import forward, span_sums, whole_layer
from ufo_jax.models.heads import Head
from ufo_jax.models.layers import DROPOUT_MASK, einsum
from ufo_jax.runtime.devices import AXIS
from ufo_jax.training import losses
from ufo_jax.training.batches import Batch
from ufo_jax.training.optimiser import make_optimiser
from ufo_jax.training.recipes import Recipe

# Past this many activations on a device (tokens × width × layers), recompute them going back.
REMATERIALISE_ABOVE = 20_000_000
# Short of that, all but the matrix products and the masks is still cheaper to recompute.
_COSTLY = jax.checkpoint_policies.save_from_both_policies(
    jax.checkpoint_policies.dots_saveable,
    jax.checkpoint_policies.save_only_these_names(DROPOUT_MASK),
)
_LEAST_MEMORY = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


class State(NamedTuple):
    """`params` holds what stands above the frozen layers, which never enter the step."""

    params: Params
    optimiser: optax.OptState


class Tallies(NamedTuple):
    """What a loss leaves beside its gradient. Both add up across devices."""

    metrics: dict[str, jax.Array]
    changes: Params  # To those parts of the parameters that are memory, and have no gradient


@dataclasses.dataclass(frozen=True)
class Setup:
    """Everything that the compiled step depends on, apart from its shapes."""

    architecture: Architecture
    recipe: Recipe
    head: Head

    @property
    def depth(self) -> int:
        return self.recipe.depth(self.architecture)

    def optimiser(self) -> optax.GradientTransformation:
        return make_optimiser(self.recipe, self.depth, self.head)

    def loss(self, params: Params, batch: Any, key: jax.Array) -> tuple[jax.Array, Tallies]:
        """This device's share. A subclass with another loss trains by the same step."""
        loss, metrics = episode_loss(params, self, batch, key)
        return loss, Tallies(metrics, {})


def encode(
    setup: Setup, params: Params, batch: Batch, key: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """From the frozen layers' output: what the head reads [N, D], and the logits [N, 3]."""
    model, packed, head = setup.architecture, batch.packed, setup.head
    large = packed.values.size * (model.layers - 1 - setup.depth) > REMATERIALISE_ABOVE
    recomputed = jax.checkpoint(whole_layer, policy=None if large else _COSTLY, static_argnums=(0,))
    means, states, feature, logits = forward(
        *(model, params, packed, setup.depth, model.layers if head.kind == "spans" else None),
        taps=model.taps,
        dropout=setup.recipe.dropout,
        key=key,
        wrap=lambda stage: recomputed if stage is whole_layer else stage,
    )
    if states is not None:
        spans = span_sums(states, packed.segments, batch.marks, len(packed.starts))
        return spans, jnp.zeros((len(spans), 3))
    assert feature is not None and logits is not None
    every_tap = jnp.concatenate([batch.means, *(one[:, None] for one in means.values())], 1)
    return head.vectors(params, feature, every_tap), logits


def episode_prototypes(setup: Setup, features: jax.Array, batch: Batch) -> jax.Array:
    """[6, D], or [Q, 6, D] when each query meets prototypes made without its own example."""
    sums, sizes = jax.lax.psum(matching.class_sums(features, batch.membership), AXIS)
    if setup.recipe.leave_one_out:
        by_group = einsum("ng,np->ngp", batch.groups, batch.membership)
        own_sums, own_sizes = jax.lax.psum(matching.class_sums(features, by_group), AXIS)
        own = batch.groups[batch.queries]
        sums = sums - einsum("qg,gpd->qpd", own, own_sums)
        sizes = matching.sizes_without(sizes, einsum("qg,gp->qp", own, own_sizes))
    if setup.head.kind == "nearest":  # It learns on source episodes alone.
        return matching.prototypes(sums, sizes.at[..., 3:].set(0))
    return matching.prototypes(sums, sizes)


def episode_loss(
    params: Params, setup: Setup, batch: Batch, key: jax.Array
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """This device's share of l = l_S + l_T, and of the metrics."""
    backbone_key, head_key = jax.random.split(key)
    features, logits = encode(setup, params, batch, backbone_key)
    head, allowed = setup.head, jnp.asarray(batch.allowed)
    log_probs, gate, sides = (Head("nearest") if head.kind == "nearest" else head).apply(
        params.get("block", {}),
        episode_prototypes(setup, features, batch) if head.uses_prototypes else jnp.zeros(()),
        features[batch.queries],
        logits[batch.queries],
        bfloat16=setup.architecture.bfloat16,
        dropout=setup.recipe.dropout,
        key=head_key,
    )
    chex.assert_equal_shape([log_probs, allowed])
    weighted = losses.pair_loss(log_probs, allowed)[:, None] * batch.weights
    source_loss, target_loss = weighted.sum(0)
    if setup.recipe.authors_loss:
        target_loss = (losses.authors_two_way_loss(log_probs, allowed) * batch.weights[:, 1]).sum()
    if setup.recipe.ranking != "none":
        groups = jnp.asarray(batch.groups[batch.queries] * (batch.weights[:, 1:] > 0))
        sums = losses.ranking_sums(log_probs, allowed[:, 0], groups, setup.recipe.ranking)
        ranking_loss = losses.ranking_loss(jax.lax.psum(sums, AXIS))
        target_loss = target_loss + ranking_loss / jax.lax.psum(1, AXIS)
    metrics = {"l_S": source_loss, "l_T": target_loss}
    if head.has_block:  # Each is a mean over the target's queries.
        from_source, from_target = jnp.take_along_axis(allowed, sides.argmax(-1), 1).T
        each = {"lambda": gate, "source_accuracy": from_source, "target_accuracy": from_target}
        metrics |= {name: (values * batch.weights[:, 1]).sum() for name, values in each.items()}
    return source_loss + target_loss, metrics


def train_step(
    setup: Setup, state: State, batch: Any, seed: jax.Array, step: jax.Array
) -> tuple[State, dict[str, jax.Array]]:
    key = jax.random.fold_in(jax.random.key(seed), step)
    key = jax.random.fold_in(key, jax.lax.axis_index(AXIS))
    shares = jax.grad(setup.loss, has_aux=True)(state.params, batch, key)
    # On one device the sum would only copy every gradient.
    gradients, tallies = jax.lax.psum(shares, AXIS) if jax.lax.axis_size(AXIS) > 1 else shares
    updates, optimiser = setup.optimiser().update(gradients, state.optimiser, state.params)
    params: Any = optax.apply_updates(state.params, updates | tallies.changes)
    return State(params, optimiser), tallies.metrics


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
    compiled, compiling = None, threading.Lock()

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        with compiling:
            if compiled is None:
                lowered = step.lower(*arguments)
                try:
                    compiled = lowered.compile(_LEAST_MEMORY)
                except jax.errors.JaxRuntimeError:  # XLA's options come and go between releases.
                    compiled = lowered.compile()
        return compiled(*arguments)

    return call
