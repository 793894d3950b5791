"""python -m benchmarks.suite --suite-dir DIR: runs what its results lack, and prints the table."""

import argparse
import itertools
import json
import logging
from pathlib import Path

from benchmarks.records import append_record, read_records
from benchmarks.suite.measure import measure
from benchmarks.suite.problems import problems
from benchmarks.suite.table import RESULTS_DIR, render
from ufo_jax.fitting.start import has_prototypes

_CACHE_BYTES = 40 << 30
_RUN = ("task", "model", "split", "k", "draw")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite-dir", type=Path, required=True)
    add("--split", choices=("dev", "test"), default="dev", help="test is for final figures only")
    add("--model", default="default")
    add("--precision", default="auto")
    add("--tasks", nargs="+")
    add("--k", type=int, nargs="+", default=[0, 10], help="0 is zero-shot, -1 the pool")
    add("--rows", type=int, help="score only the first so many")
    add("--draws", type=int, default=3)
    add("--system", default="current", help="the results' name")
    add("--results-dir", type=Path, default=RESULTS_DIR)
    add("--cache-dir", type=Path, default=Path("runs/suite"), help="for frozen states")
    add("--fast", action="store_true", help="only where a task allows it; name the --system")
    add("--unlabelled", type=int, default=0, help="so many texts of the pool; likewise")
    add("--every-text", action="store_true", help="also score with entailment on every text")
    add("--timed", action="store_true", help="keep no frozen states, and record each fit's time")
    options = parser.parse_args()
    logging.getLogger("ufo_jax").setLevel(logging.ERROR)
    from ufo_jax.runtime.activation_cache import ActivationCache

    cache = None if options.timed else ActivationCache(options.cache_dir, _CACHE_BYTES)
    records = read_records(options.results_dir, options.system)
    if any(record["precision"] != options.precision for record in records):
        parser.error(f"{options.system} ran in another precision; name a new --system")
    done = {tuple(map(record.get, _RUN)) for record in records}
    chosen = problems(options.suite_dir, options.tasks)
    if options.fast or options.unlabelled:
        if options.system == "current":
            parser.error("--fast and --unlabelled need a --system of their own")
        chosen = [problem for problem in chosen if has_prototypes(problem.task)]
    given = ("fast", "unlabelled", "precision", "rows", "every_text")
    settings = {name: getattr(options, name) for name in given}
    for draw, problem, k in itertools.product(range(options.draws), chosen, options.k):
        run = (problem.name, options.model, options.split, k, draw)
        if run not in done and (k > 0 or not draw):
            record = measure(problem, *run[1:], cache, **settings)
            append_record(options.results_dir, options.system, record)
            print(json.dumps(record), flush=True)
    print(render(options.model, options.split, max(options.k), options.system, options.results_dir))


if __name__ == "__main__":
    main()
