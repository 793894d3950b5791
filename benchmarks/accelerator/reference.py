"""The CPU's float32 results. They come from a process of their own, which sees no accelerator."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.accelerator.workload import SIZES, Record, Workload, random_backbone
from ufo_jax.training.loop import Snapshot


class _Enough(Exception):
    pass


class _OneStep(Record):
    def save(self, step: int, snapshot: Snapshot) -> None:
        super().save(step, snapshot)
        raise _Enough


def first_step(record: Record) -> dict[str, np.ndarray]:
    return {"loss": np.array(record.losses[0]), **record.gradient}


def on_the_cpu(size: str, folder: Path) -> dict[str, np.ndarray]:
    """What `Workload.score` and `first_step` give there."""
    file = folder / "reference.npz"
    subprocess.run(
        [sys.executable, "-m", __name__, size, file],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"JAX_PLATFORMS": "cpu"},
        check=True,
    )
    with np.load(file) as arrays:
        return dict(arrays)


def _write(size: str, file: str) -> None:
    workload = Workload(SIZES[size], random_backbone(SIZES[size].architecture), bfloat16=False)
    record = _OneStep(workload.size.steps)
    with contextlib.suppress(_Enough):
        workload.train(record)
    np.savez(file, **workload.score(), **first_step(record))


if __name__ == "__main__":
    _write(*sys.argv[1:])
