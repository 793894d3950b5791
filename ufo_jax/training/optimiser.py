"""Which weights train, and AdamW masked to them."""

import functools
from typing import Any

import jax
import optax
from flax.traverse_util import path_aware_map

from ufo_jax.models.family import Params
from ufo_jax.models.heads import Head
from ufo_jax.training.recipes import Recipe

_WARM_UP_SHARE = 0.125
_AUTHORS_EPSILON, _SECOND_MOMENT_DECAY = 1e-6, 0.999


def is_frozen(part: str, depth: int, head: Head) -> bool:
    """Whether a top-level part of the parameters stays as it is."""
    if part.startswith("layer_"):
        return int(part.removeprefix("layer_")) < depth
    frozen = {
        "embeddings": True,
        "relative": True,
        "standard": True,
        "bank": True,
        "labels": True,
        "hidden": head.kind == "spans",
        "classifier": head.kind != "classifier",
        "block": False,
    }
    return frozen[part]


def freeze_mask(params: Params, depth: int, head: Head) -> Params:
    """True for each frozen leaf."""
    return dict(path_aware_map(lambda path, _: is_frozen(str(path[0]), depth, head), params))


def _schedule(rate: float, recipe: Recipe) -> optax.ScalarOrSchedule:
    if not recipe.annealed:
        return rate
    warm_up = max(1, round(_WARM_UP_SHARE * recipe.steps))
    rise = optax.linear_schedule(rate / warm_up, rate, max(1, warm_up - 1))
    fall = optax.linear_schedule(rate, 0.0, max(1, recipe.steps - warm_up + 1))
    return optax.join_schedules([rise, fall], [warm_up - 1])


def _adamw(rate: float, recipe: Recipe) -> optax.GradientTransformation:
    adamw = functools.partial(
        optax.adamw,
        _schedule(rate, recipe),
        b2=_SECOND_MOMENT_DECAY,
        weight_decay=recipe.weight_decay,
        mask=lambda params: jax.tree.map(lambda leaf: leaf.ndim > 1, params),
    )

    def authors_update(gradients: optax.Updates, state: Any, params: Any = None) -> Any:
        """The AdamW of transformers 3 adds ε before it corrects the second moment's bias.

        That makes it 3e-5 at the first step, and holds back the weights with a smaller gradient.
        """
        correction = 1 - _SECOND_MOMENT_DECAY ** (state[0].count + 1)
        return adamw(eps=_AUTHORS_EPSILON / correction**0.5).update(gradients, state, params)

    if recipe.authors_adam:
        return optax.GradientTransformation(adamw().init, authors_update)
    return adamw()


def make_optimiser(recipe: Recipe, depth: int, head: Head) -> optax.GradientTransformation:
    """Frozen leaves get zero updates and hold no state."""

    def by_rate(params: Params) -> Params:
        return dict(path_aware_map(lambda path, _: str(path[0] == "block"), params))

    rates = {"False": recipe.learning_rate, "True": recipe.block_learning_rate}
    transform = optax.partition({part: _adamw(rates[part], recipe) for part in rates}, by_rate)
    if recipe.annealed:
        transform = optax.chain(optax.clip_by_global_norm(1.0), transform)

    def masked(params: Params) -> optax.GradientTransformation:
        return optax.selective_transform(transform, freeze_mask=freeze_mask(params, depth, head))

    def update(
        gradients: optax.Updates, state: optax.OptState, params: optax.Params | None = None
    ) -> tuple[optax.Updates, optax.OptState]:
        updates, state = masked(gradients).update(gradients, state, params)
        return path_aware_map(hasten_gate, updates), state

    def hasten_gate(path: tuple[object, ...], step: jax.Array) -> jax.Array:
        return recipe.gate_gain * step if path[:3] == ("block", "gate", "w7") else step

    return optax.GradientTransformation(lambda params: masked(params).init(params), update)
