"""python -m benchmarks.loop --data-dir DATA: runs what results/loop.jsonl lacks."""

import argparse
from pathlib import Path

from benchmarks.loop.measure import PARTS
from benchmarks.loop.problems import TEMPLATES
from benchmarks.records import RESULTS, append_record, read_records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--datasets", nargs="+", choices=TEMPLATES, default=list(TEMPLATES))
    parser.add_argument("--seeds", nargs="+", type=int, help="in place of each part's own")
    parser.add_argument("--results-dir", type=Path, default=RESULTS)
    options = parser.parse_args()
    finished = read_records(options.results_dir, "loop")
    for part in options.parts:
        measure, datasets, seeds = PARTS[part]
        for dataset in (name for name in datasets if name in options.datasets):
            for seed in options.seeds or seeds:
                run = {"part": part, "dataset": dataset, "seed": seed}
                if not any(run.items() <= done.items() for done in finished):
                    found = measure(options.data_dir, dataset, seed)
                    figures = {name: round(float(value), 2) for name, value in found.items()}
                    append_record(options.results_dir, "loop", run | {"figures": figures})


if __name__ == "__main__":
    main()
