"""Check this machine's accelerators against its CPU, and time them. It needs no network."""

import argparse
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import jax

from benchmarks.accelerator import checks, reference, table1, timing
from benchmarks.accelerator.checks import SCORING_LIMITS, STEP_LIMITS, Check, compare
from benchmarks.accelerator.workload import SIZES, Record, Workload, random_backbone
from ufo_jax.models.family import Params


def findings(
    size_name: str, folder: Path, peak_tflops: float | None, side_by_side: int
) -> Iterator[Check | str]:
    size, count = SIZES[size_name], jax.local_device_count()
    yield f"{count} × {jax.devices()[0].device_kind}, jax {jax.__version__}, size {size_name}"
    yield checks.every_device()
    expected, backbone = reference.on_the_cpu(size_name, folder), random_backbone(size.architecture)
    for precision, limit in STEP_LIMITS.items():
        workload = Workload(size, backbone, precision == "bfloat16")
        scores = workload.score()
        yield compare(f"{precision} scoring", scores, expected, SCORING_LIMITS[precision])
        record = Record(size.steps, folder / precision)
        ended = workload.train(record)
        yield compare(f"{precision} step", reference.first_step(record), expected, limit)
        yield checks.resume(f"{precision} resume", workload, record, ended, folder / precision)

        if peak_tflops and precision == "bfloat16":
            peak, origin = peak_tflops * 1e12, "as given"
        else:
            peak, origin = timing.product_rate(size.product, precision), "on one large product"
        yield f"{precision} peak: {peak / 1e12:.3g} TFLOP/s a device, {origin}"
        scoring_rate = timing.scoring_rate(workload)
        yield f"{precision} scoring: {timing.scoring(workload, scoring_rate, peak)}"
        yield f"{precision} training on 1 device: {timing.training(workload, record, peak)}"
        if count > 1:
            workload.train(record := Record(size.steps), count)
            step = reference.first_step(record)
            yield compare(f"{precision} step on {count} devices", step, expected, limit)
            speed = timing.training(workload, record, count * peak)
            yield f"{precision} training on {count} devices: {speed}"
        yield from _sweep(precision, workload, side_by_side, expected, scoring_rate)
    yield f"peak memory: {timing.peak_memory()}"


def _sweep(
    precision: str, workload: Workload, side_by_side: int, expected: Params, scoring_rate: float
) -> Iterator[Check | str]:
    size = workload.size
    workload.sweep(1)  # Each device compiles its step.
    records = workload.sweep(side_by_side)
    step = reference.first_step(records[0])
    yield compare(f"{precision} step beside others", step, expected, STEP_LIMITS[precision])
    rate = timing.sweep_rate(workload, records)
    hours = table1.hours(rate, scoring_rate, size.trainable_layers / size.architecture.layers)
    yield f"{precision} sweep of {len(records)} seeds at once: {rate:,.0f} tokens a second"
    yield f"{precision} Table 1 at these rates, with {table1.SEEDS} seeds: {hours:.3g} hours"


def report(lines: Iterable[Check | str]) -> int:
    """Print each line as it comes, and return the exit status."""
    verdicts = []
    for line in lines:
        print(line if isinstance(line, Check) else f"{'':6} {line}", flush=True)
        if isinstance(line, Check):
            verdicts.append(line.passed)
    print(f"{sum(verdicts)} of {len(verdicts)} checks passed")
    return 0 if all(verdicts) else 1


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accelerator", description=__doc__)
    parser.add_argument("--size", choices=SIZES, help="default: tiny on a CPU, and else large")
    parser.add_argument("--peak-tflops", type=float, help="a device's rated peak in bfloat16")
    parser.add_argument("--side-by-side", type=int, default=4, help="seeds on each device")
    options = parser.parse_args()
    on_cpu = jax.default_backend() == "cpu"
    if on_cpu:
        print("JAX finds no accelerator, so this checks the CPU against itself.")
    size = options.size or ("tiny" if on_cpu else "large")
    with tempfile.TemporaryDirectory() as folder:
        return report(findings(size, Path(folder), options.peak_tflops, options.side_by_side))


if __name__ == "__main__":
    sys.exit(main())
