"""python -m benchmarks.labelling simulate|intervals|time --suite-dir SUITE --tasks NAME..."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.labelling.simulation import ASKED, DRAWN, check_intervals, compare
from benchmarks.records import RESULTS, Record, append_record, read_records
from benchmarks.suite.problems import problems
from ufo_jax.fitting.config import FitConfig
from ufo_jax.runtime.activation_cache import ActivationCache
from ufo_jax.store.features import FeatureStore

_CACHE_BYTES = 60 << 30


def simulate(args: argparse.Namespace) -> None:
    cache = args.cache_dir and ActivationCache(args.cache_dir, _CACHE_BYTES)
    setting = {"split": args.split, "rows": args.rows or 1000, "scored": args.scored}
    name, run, show = {
        "simulate": ("labelling", compare, print_scores),
        "intervals": ("labelling_intervals", check_intervals, print_intervals),
    }[args.measure]

    def done() -> list[Record]:
        records = read_records(args.results_dir, name)
        return [r for r in records if setting.items() <= r.items() and r["task"] in args.tasks]

    for problem in problems(args.suite_dir, args.tasks):
        model = problem.settings.get("model", args.model)
        config = FitConfig(model, precision=args.precision, cache=cache)
        store = FeatureStore()
        for draw in range(args.draws):
            if not any((r["task"], r["draw"]) == (problem.name, draw) for r in done()):
                found = run(problem, config, store, draw, setting)
                record = {"task": problem.name, "draw": draw, **setting, **found}
                append_record(args.results_dir, name, record)
    show(done())


def print_scores(records: list[Record]) -> None:
    asked, drawn = [str(size) for size in ASKED], [str(size) for size in DRAWN]
    scores: dict[str, list[list[float]]] = {}
    for record in records:
        row = [*(record["asked"][n] for n in asked), *(record["drawn"][n] for n in drawn)]
        scores.setdefault(record["task"], []).append(row)
    means = {task: np.mean(rows, 0) for task, rows in scores.items()}
    print("| Task |", *(f"page, {n} |" for n in asked), *(f"random, {n} |" for n in drawn))
    for task, row in {**means, "Mean": np.mean(list(means.values()), 0)}.items():
        print(f"| {task} |", *(f"{value:.1f} |" for value in row))
    gaps = [[row[len(asked) - 1] - row[-1] for row in rows] for rows in scores.values()]
    lead, error = (
        np.mean([np.mean(own) for own in gaps]),
        sum(np.var(own) / len(own) for own in gaps),
    )
    print(f"\nThe page's lead: {lead:+.1f} ± {error**0.5 / len(gaps):.1f}")


def print_intervals(records: list[Record]) -> None:
    fields = "sampled", "estimate", "exact", "score_covered", "shares_covered", "width"
    fields += ("plain_width",)
    print("| Labels |", *(f"{field} |" for field in fields), f"({len(records)} runs)")
    for size in map(str, ASKED):
        values = (np.mean([record["asked"][size][field] for record in records]) for field in fields)
        print(f"| {size} |", *(f"{value:.2f} |" for value in values))


def time_the_page(args: argparse.Namespace) -> None:
    from benchmarks.labelling.timing import measure

    for problem in problems(args.suite_dir, args.tasks):
        setting = {"task": problem.name, "rows": args.rows or 50_000, "labels": args.labels}
        found = measure(problem, setting["rows"], args.labels, args.read, ["--model", args.model])
        append_record(
            args.results_dir, "labelling_speed", {**setting, "model": args.model, **found}
        )
        print(json.dumps(setting | found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("simulate", "intervals", "time"))
    parser.add_argument("--suite-dir", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", required=True)
    parser.add_argument("--model", default="small")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--rows", type=int, help="of the file: 1,000 to simulate, 50,000 to time")
    parser.add_argument("--split", default="dev", choices=("dev", "test"))
    parser.add_argument("--scored", type=int, default=300, help="the split's rows to score")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--labels", type=int, default=200, help="to give before timing a key")
    parser.add_argument("--read", type=int, default=0, help="texts to wait for before labelling")
    parser.add_argument("--cache-dir", type=Path, help="keeps the encoder's states between runs")
    parser.add_argument("--results-dir", type=Path, default=RESULTS)
    args = parser.parse_args()
    (time_the_page if args.measure == "time" else simulate)(args)


if __name__ == "__main__":
    main()
