"""A precision's name → the runner that works in it."""

import functools

from ufo_jax.models.backbone import Backbone
from ufo_jax.runtime.devices import chosen_precision
from ufo_jax.runtime.runner import Runner, runner_for


def runner_at(backbone: Backbone, precision: str) -> Runner:
    """One runner a checkpoint and precision, so that estimators share its weights."""
    return _runner(backbone, chosen_precision(precision))


@functools.lru_cache(maxsize=3)
def _runner(backbone: Backbone, precision: str) -> Runner:
    if precision != "int8":
        return runner_for(backbone, precision == "bfloat16")
    from ufo_jax.runtime.int8 import Int8Runner

    return Int8Runner(backbone)
