"""Trained weights as changes from the checkpoint's, at a byte each, to keep a saved model small."""

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from ufo_jax.models.family import Params


def as_changes(checkpoint: Params, trained: Params) -> Params:
    """Each array gives way to whole `steps`, and the `size` of a step in each of its rows."""
    before, changes = flatten_dict(checkpoint), {}
    for path, after in flatten_dict(trained).items():
        change = np.asarray(after) - before[path]
        size = np.maximum(np.abs(change).max(-1, keepdims=True), 1e-20) / 127
        changes[path] = {"steps": np.rint(change / size).astype(np.int8), "size": size}
    return dict(unflatten_dict(changes))


def with_changes(checkpoint: Params, changes: Params) -> Params:
    """The trained parts, in full."""
    before = flatten_dict(checkpoint)
    found = flatten_dict(changes, is_leaf=lambda _, node: "steps" in node)
    trained = {path: before[path] + one["steps"] * one["size"] for path, one in found.items()}
    return dict(unflatten_dict(trained))
