"""A precision's name → the runner that works in it."""

import functools
from pathlib import Path

import jax

from ufo_jax.errors import InputError
from ufo_jax.models.backbone import Backbone
from ufo_jax.runtime.runner import Runner

PRECISIONS = ("auto", "float32", "bfloat16", "int8")
_PROCESSOR_FILE = Path("/proc/cpuinfo")
_BFLOAT16_INSTRUCTIONS = {"avx512_bf16", "amx_bf16"}
_NARROWEST_TO_GAIN = 256  # A narrower model spends its time outside the matrix products.


def chosen_precision(precision: str, width: int) -> str:
    """What "auto" means here, for a model of that width; any other precision as it is."""
    if precision not in PRECISIONS:
        raise InputError(f"precision is {precision!r}; use one of {', '.join(PRECISIONS)}")
    if precision != "auto":
        return precision
    if jax.default_backend() != "cpu":
        return "bfloat16"
    # Several hosts must choose alike, and their processors may differ.
    gains = width >= _NARROWEST_TO_GAIN and jax.process_count() == 1
    return "bfloat16" if gains and _processor_has_bfloat16() else "float32"


def _processor_has_bfloat16() -> bool:
    try:
        return not _BFLOAT16_INSTRUCTIONS.isdisjoint(_PROCESSOR_FILE.read_text().split())
    except OSError:
        return False


def runner_at(backbone: Backbone, precision: str) -> Runner:
    """One runner a checkpoint and precision, so that estimators share its weights."""
    return _runner(backbone, chosen_precision(precision, backbone.architecture.width))


@functools.lru_cache(maxsize=3)
def _runner(backbone: Backbone, precision: str) -> Runner:
    if precision != "int8":
        return Runner(backbone, precision == "bfloat16")
    from ufo_jax.runtime.int8 import Int8Runner

    return Int8Runner(backbone)
