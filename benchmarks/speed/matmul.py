"""The machine's float32 matrix-product rate in JAX."""

from typing import Any

import jax

from benchmarks.speed.worker import Call, Job

SIZE = 2048


def prepare(job: Job) -> Call:
    left, right = jax.random.normal(jax.random.key(0), (2, SIZE, SIZE))
    multiply = jax.jit(jax.numpy.matmul)
    multiply(left, right).block_until_ready()

    def call(turn: int) -> dict[str, Any]:
        multiply(left, right).block_until_ready()
        return {"flops": 2 * SIZE**3}

    return call
