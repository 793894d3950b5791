"""Extraction on the suite's five tasks: micro F1 over exact spans. It runs what the results lack.

python -m benchmarks.extraction --suite-dir DIR
"""

import argparse
import itertools
import time
from pathlib import Path
from statistics import fmean

from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS, Record, append_record, read_records
from benchmarks.suite.problems import Problem, problems
from ufo_jax.experiments.extraction import scored
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.examples import prepare
from ufo_jax.fitting.fit import fit
from ufo_jax.fitting.start import zero_shot
from ufo_jax.paths import cache_root
from ufo_jax.runtime.activation_cache import ActivationCache

TASKS = ["wnut17", "restaurant", "snips", "music", "pii"]
# Zero-shot asks about each label of each phrase, so it is scored on the first rows only.
ZERO_SHOT_ROWS = {"wnut17": 60, "restaurant": 75, "snips": 15, "music": 9}
_KEY = ("task", "model", "k", "draw", "split")
_CACHE_BYTES = 8 << 30


def measure(problem: Problem, config: FitConfig, k: int, draw: int, split: str) -> Record:
    items, truths = problem.rows(split)
    if k:
        model = fit(*prepare(problem.task, *problem.examples(k, draw)), config).model
    else:
        model = zero_shot(problem.task.with_labels(problem.rows("pool")[1]), config)
        items, truths = (one[: ZERO_SHOT_ROWS.get(problem.name, 25)] for one in (items, truths))
    figures = scored(model, items, truths)[0]
    if model.review:
        figures["estimate"] = 100 * model.review.estimate.accuracy
    return {"rows": len(items)} | {name: round(one, 2) for name, one in figures.items()}


def table(records: list[Record], figure: str) -> str:
    """The mean over the draws."""
    tasks = list(dict.fromkeys(one["task"] for one in records))
    lines = [[figure, *tasks], ["---"] * (1 + len(tasks))]
    for model, k in sorted({(one["model"], one["k"]) for one in records if figure in one}):
        own = [one for one in records if (one["model"], one["k"]) == (model, k) and figure in one]
        cells = ([one[figure] for one in own if one["task"] == task] for task in tasks)
        lines.append([f"{model}, k = {k}", *(f"{fmean(one):.1f}" if one else "" for one in cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite-dir", type=Path, required=True)
    add("--results-dir", type=Path, default=RESULTS)
    add("--cache-dir", type=Path, default=cache_root() / "extraction", help="for frozen states")
    add("--tasks", nargs="+", default=TASKS)
    add("--models", nargs="+", default=["deberta", "small"])
    add("--k", nargs="+", type=int, default=[5, 10, 0], help="0 is zero-shot")
    add("--draws", type=int, default=3)
    add("--split", choices=("dev", "test"), default="test")
    args = parser.parse_args(arguments)

    def recorded() -> list[Record]:
        records = read_records(args.results_dir, "extraction")
        return [one for one in records if one["split"] == args.split]

    cache = ActivationCache(args.cache_dir, _CACHE_BYTES)
    for model, k, problem in itertools.product(
        args.models, args.k, problems(args.suite_dir, args.tasks)
    ):
        for draw in range(args.draws if k else 1):
            key = dict(zip(_KEY, (problem.name, model, k, draw, args.split), strict=True))
            if any(key.items() <= one.items() for one in recorded()):
                continue
            config = (
                FitConfig(model, precision="float32", cache=cache)
                if k
                else FitConfig(model, precision="int8")
            )
            began = time.monotonic()
            record = key | measure(problem, config, k, draw, args.split)
            record |= {"arithmetic": config.precision, "machine": describe_machine()}
            append_record(args.results_dir, "extraction", record)
            print(f"{record} in {time.monotonic() - began:.0f} s", flush=True)
    print(*(table(recorded(), figure) for figure in ("f1", "ece", "estimate")), sep="\n\n")


if __name__ == "__main__":
    main()
