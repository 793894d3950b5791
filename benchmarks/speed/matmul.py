"""The machine's matrix-product rate in JAX, in float32 unless the job says otherwise."""

import functools
from typing import Any

import jax

from benchmarks.speed.worker import Call, Job

SIZE = 2048


def prepare(job: Job) -> Call:
    left, right = jax.random.normal(jax.random.key(0), (2, SIZE, SIZE), job.get("precision"))
    multiply = jax.jit(functools.partial(jax.numpy.matmul, preferred_element_type="float32"))
    multiply(left, right).block_until_ready()

    def call(turn: int) -> dict[str, Any]:
        multiply(left, right).block_until_ready()
        return {"flops": 2 * SIZE**3}

    return call
