"""A precision's name → the runner that works in it."""

import functools

import jax

from ufo_jax.errors import InputError
from ufo_jax.models.backbone import Backbone
from ufo_jax.runtime.runner import Runner

PRECISIONS = ("auto", "float32", "bfloat16", "int8")


def chosen_precision(precision: str) -> str:
    """What "auto" means here; any other precision as it is."""
    if precision not in PRECISIONS:
        raise InputError(f"precision is {precision!r}; use one of {', '.join(PRECISIONS)}")
    if precision != "auto":
        return precision
    # In bfloat16 an item's scores depend on its batch, so on a CPU the user must ask for it.
    return "float32" if jax.default_backend() == "cpu" else "bfloat16"


def runner_at(backbone: Backbone, precision: str) -> Runner:
    """One runner a checkpoint and precision, so that estimators share its weights."""
    return _runner(backbone, chosen_precision(precision))


@functools.lru_cache(maxsize=3)
def _runner(backbone: Backbone, precision: str) -> Runner:
    if precision != "int8":
        return Runner(backbone, precision == "bfloat16")
    from ufo_jax.runtime.int8 import Int8Runner

    return Int8Runner(backbone)
