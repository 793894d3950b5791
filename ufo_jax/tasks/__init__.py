"""Tasks: how an item becomes entailment pairs, and how their scores become an answer."""

from ufo_jax.tasks.base import Pair, Task

__all__ = ["Pair", "Task"]
