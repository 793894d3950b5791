"""Run one system on the cells that its result file still lacks.

python -m benchmarks.classification.run --data-dir DIR --system setfit
"""

import argparse
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.checkpoints import CHECKPOINTS
from benchmarks.classification.measure import System, measure
from benchmarks.classification.problems import SEEDS, SHOTS, TEMPLATES, load_problem
from benchmarks.classification.records import (
    RESULTS_DIR,
    SYSTEMS,
    Record,
    append_record,
    read_records,
)
from benchmarks.machine import describe_machine

ONE_SEED_SECONDS = 300


def main() -> None:
    options = _parse_options()
    for dataset, k, seed in _runs(options):
        if not _is_wanted(options, dataset, k, seed):
            continue
        problem = load_problem(options.data_dir, dataset, k, seed)
        record = {
            "system": options.system,
            "dataset": dataset,
            "k": k,
            "seed": seed,
            "test_rows": len(problem.test_texts),
            "data": problem.fingerprint,
            "precision": options.precision,
            "machine": describe_machine(),
        } | measure(_build_system(options), problem)
        if options.untimed:
            record = {key: record[key] for key in record if not re.search("second|machine", key)}
        append_record(options.results_dir, record)
        print(record, flush=True)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True, help="holds NAME/{train,test}.csv")
    parser.add_argument("--system", choices=SYSTEMS, required=True)
    parser.add_argument("--datasets", nargs="+", choices=TEMPLATES)
    parser.add_argument("--k", nargs="+", type=int, default=SHOTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--precision", choices=("bfloat16", "float32"), default="float32")
    parser.add_argument("--max-steps", type=int, default=150, help="SetFit's cap; 0 lifts it")
    parser.add_argument("--one-seed-seconds", type=float, default=ONE_SEED_SECONDS)
    parser.add_argument("--untimed", action="store_true", help="for a busy machine")
    parser.add_argument("--results-dir", type=Path, default=RESULTS_DIR)
    return parser.parse_args()


def _runs(options: argparse.Namespace) -> Iterator[tuple[str, int, int | None]]:
    datasets = options.datasets or [
        name for name in TEMPLATES if name != "banking77" or "large" not in options.system
    ]
    if options.system.startswith("pipeline"):
        return ((dataset, 0, None) for dataset in datasets)
    cells = itertools.product(options.seeds, datasets, options.k)
    return ((dataset, k, seed) for seed, dataset, k in cells)


def _is_wanted(options: argparse.Namespace, dataset: str, k: int, seed: int | None) -> bool:
    """False once this seed has run, or another seed of the cell has taken over five minutes."""
    return not any(
        record["seed"] == seed or _seconds(record) > options.one_seed_seconds
        for record in read_records(options.results_dir, options.system)
        if (record["dataset"], record["k"]) == (dataset, k)
    )


def _seconds(record: Record) -> float:
    """The run's length, less any time that it spent waiting for a core."""
    if "fit_seconds" not in record:
        return 0.0
    wall = record["fit_seconds"] + record["predict_seconds"]
    return min(wall, record["fit_cpu_seconds"] + record["predict_cpu_seconds"])


def _build_system(options: argparse.Namespace) -> System:
    # Imported late: no one interpreter has both JAX and PyTorch.
    family, _, variant = options.system.partition("_")
    if family == "setfit":
        from benchmarks.classification.setfit_system import SetFitSystem

        return SetFitSystem(variant, options.precision, options.max_steps)
    if family == "pipeline":
        from benchmarks.classification.pipeline_system import PipelineSystem

        return PipelineSystem(CHECKPOINTS[variant], options.precision)
    from benchmarks.classification.ufo_system import UFOSystem

    return UFOSystem(variant, options.precision)


if __name__ == "__main__":
    main()
