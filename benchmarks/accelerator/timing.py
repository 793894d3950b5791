"""Speed and memory. Operations are those of the encoder's whole layers on real tokens."""

import resource
import sys
import timeit
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.accelerator.workload import Record, Workload
from ufo_jax.models.family import Architecture

_PASSES_IN_A_STEP = 3  # Going back takes twice the operations of going forward.


def _warm_seconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=1, repeat=4)[1:])


def _layer_operations(model: Architecture, pairs: Sequence[np.ndarray]) -> float:
    lengths = np.array([len(pair) for pair in pairs], float)
    per_token = 4 * model.width * (2 * model.width + model.feed_forward + lengths)
    return float(lengths @ per_token)


def product_rate(side: int, precision: str) -> float:
    """One device's operations a second, on one large matrix product."""
    matrix = jax.random.normal(jax.random.key(0), (side, side)).astype(precision)
    exact = "highest" if precision == "float32" else None
    multiply = jax.jit(lambda x: jnp.dot(x, x, precision=exact, preferred_element_type="float32"))
    return 2 * side**3 / _warm_seconds(lambda: multiply(matrix).block_until_ready())


def scoring_rate(workload: Workload) -> float:
    """Tokens a second, on all local devices."""
    pairs = workload.pairs(workload.size.timed_pairs, 0)
    return sum(map(len, pairs)) / _warm_seconds(lambda: workload.runner.summaries(pairs))


def scoring(workload: Workload, tokens_a_second: float, peak: float) -> str:
    """`peak` is one device's operations a second."""
    model, pairs = workload.size.architecture, workload.pairs(workload.size.timed_pairs, 0)
    per_token = (model.layers - 1) * _layer_operations(model, pairs) / sum(map(len, pairs))
    share = tokens_a_second * per_token / (peak * jax.local_device_count())
    return f"{tokens_a_second:,.0f} tokens a second, {share:.1%} of peak"


def sweep_rate(workload: Workload, records: Sequence[Record]) -> float:
    """Tokens a second of runs side by side, from the first one's first step to the last's last."""
    pairs = [*workload.episodes.source.tokens, *workload.episodes.target.tokens]
    times = np.concatenate([record.times for record in records])
    return float((len(times) - 1) * sum(map(len, pairs)) / np.ptp(times))


def training(workload: Workload, record: Record, peak: float) -> str:
    """The median step of a finished run, with the host's part. `peak` is that of all it used."""
    pairs = [*workload.episodes.source.tokens, *workload.episodes.target.tokens]
    seconds = float(np.median(np.diff(record.times)))
    layers = _PASSES_IN_A_STEP * (workload.size.trainable_layers - 1)
    rate = layers * _layer_operations(workload.size.architecture, pairs) / seconds
    return (
        f"{1000 * seconds:,.1f} ms a step, {sum(map(len, pairs)) / seconds:,.0f} tokens a second, "
        f"{rate / peak:.1%} of peak"
    )


def peak_memory() -> str:
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    used = {"the host": resident * (1 if sys.platform == "darwin" else 1024)}
    for device in jax.local_devices():
        if peak := (device.memory_stats() or {}).get("peak_bytes_in_use"):
            used[str(device)] = peak
    return ", ".join(f"{size / 2**30:.2f} GiB on {place}" for place, size in used.items())
