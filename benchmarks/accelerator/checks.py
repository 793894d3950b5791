"""Each check is a relative error, and the most that it may be."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from benchmarks.accelerator.workload import Record, Workload
from ufo_jax.models.family import Params
from ufo_jax.models.layers import project

# Set from each format's rounding, not measured on an accelerator. Float32's limit for scoring is
# below what TF32 rounds to (5e-4). A gradient sums terms that cancel, so it gets more room.
SCORING_LIMITS = {"float32": 1e-4, "bfloat16": 5e-2}
STEP_LIMITS = {"float32": 2e-3, "bfloat16": 2e-1}
# A GPU's kernels are not deterministic, and Adam magnifies that.
RESUME_LIMIT = 5e-2


class Check(NamedTuple):
    name: str
    error: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.error <= self.limit  # False for NaN.

    def __str__(self) -> str:
        verdict = "ok" if self.passed else "FAILED"
        return f"{verdict:6} {self.name}: error {self.error:.1e}, limit {self.limit:.0e}"


def compare(
    name: str, found: Mapping[str, np.ndarray], expected: Mapping[str, np.ndarray], limit: float
) -> Check:
    """By the array of `found` that is furthest off, for its size."""
    errors = {
        part: np.linalg.norm(array - expected[part]) / np.linalg.norm(expected[part])
        for part, array in found.items()
    }
    worst = list(errors)[np.argmax(list(errors.values()))]  # A NaN counts as the highest.
    return Check(f"{name} ({worst})" if errors[worst] else name, float(errors[worst]), limit)


def resume(name: str, workload: Workload, first: Record, ended: Params, folder: Path) -> Check:
    """Go on from the checkpoint that `first` wrote, and compare where the two runs end."""
    again = Record(workload.size.steps, folder)
    resumed = workload.train(again)
    if len(again.losses) >= len(first.losses):
        return Check(f"{name} (it started afresh)", np.inf, 0)

    def ending(record: Record, params: Params) -> dict[str, np.ndarray]:
        changes = jax.tree.leaves(jax.tree.map(np.subtract, params, first.checkpointed))
        moved = np.concatenate([change.ravel() for change in changes])
        # Adam's steps look much the same after it has lost its state, so that is compared too.
        return {"weights": moved, **record.last_moments}

    limit = 0.0 if jax.default_backend() == "cpu" else RESUME_LIMIT
    return compare(name, ending(again, resumed), ending(first, ended), limit)


def every_device() -> Check:
    """Each device multiplies its own matrices, and adds the sum of all the products."""
    devices = jax.local_devices()
    left, right = np.random.default_rng(0).standard_normal((2, len(devices), 256, 256), np.float32)

    def own_and_all(left: jax.Array, right: jax.Array) -> jax.Array:
        product = project(left, right)
        return product + jax.lax.psum(product, "devices")

    found = np.asarray(jax.pmap(own_and_all, "devices")(left, right))
    products = left.astype(np.float64) @ right.transpose(0, 2, 1)
    by_device = [
        dict(zip(map(str, devices), arrays, strict=True))
        for arrays in (found, products + products.sum(0))
    ]
    return compare("a product and a sum on every device", *by_device, SCORING_LIMITS["float32"])
