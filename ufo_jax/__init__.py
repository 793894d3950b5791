"""Solve a language task from a few examples by turning it into textual entailment."""

import importlib
from typing import TYPE_CHECKING, Any

from ufo_jax import telemetry
from ufo_jax.errors import InputError

if TYPE_CHECKING:
    from ufo_jax import tasks
    from ufo_jax.estimator import UFOEntail, load

__version__ = "0.1.0"
__all__ = ["InputError", "UFOEntail", "load", "tasks"]

telemetry.switch_off()


def __getattr__(name: str) -> Any:
    # Imported on first use: jax takes a second, and `ufo-jax --help` does not need it.
    if name == "tasks":
        return importlib.import_module("ufo_jax.tasks")
    if name in ("UFOEntail", "load"):
        return getattr(importlib.import_module("ufo_jax.estimator"), name)
    raise AttributeError(f"module 'ufo_jax' has no attribute {name!r}")
