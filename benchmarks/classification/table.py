"""Print the result files as Markdown: python -m benchmarks.classification.table"""

import argparse
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.classification.problems import TEMPLATES
from benchmarks.classification.records import RESULTS_DIR, SYSTEMS, Record, read_records
from benchmarks.markdown import markdown_table

FIGURES = {
    "accuracy": "Accuracy, % (seeds)",
    "ece": "Expected calibration error, points",
    "fit_cpu_seconds": "Fit, CPU seconds",
    "texts_per_cpu_second": "Texts per CPU second",
}
TIMINGS = ("fit_cpu_seconds", "texts_per_cpu_second")


def render(records: list[Record]) -> str:
    _check_same_data(records)
    records = _with_timings(records)
    cells: dict[tuple[int, str], dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in sorted(records, key=lambda record: -record["k"]):
        cells[record["k"], record["system"]][record["dataset"]].append(record)
    tables = [
        markdown_table(
            [title, "k", *TEMPLATES],
            [
                [f"`{system}`", str(k), *(_cell(runs[dataset], figure) for dataset in TEMPLATES)]
                for (k, system), runs in cells.items()
                if k or not figure.startswith("fit")
            ],
        )
        for figure, title in FIGURES.items()
    ]
    return "\n\n".join(tables + _footnotes(records))


def _with_timings(records: list[Record]) -> list[Record]:
    """Timings compare only on one machine: the one that made most of the runs."""
    ((usual, _),) = Counter(record.get("machine") for record in records).most_common(1)
    return [
        record
        | {
            "texts_per_cpu_second": record["test_rows"] / record["predict_cpu_seconds"],
            "elsewhere": record.get("machine") != usual,
        }
        for record in records
    ]


def _check_same_data(records: list[Record]) -> None:
    seen: dict[tuple[str, int, int | None], Record] = {}
    for record in records:
        run = (record["dataset"], record["k"], record["seed"])
        first = seen.setdefault(run, record)
        if first["data"] != record["data"]:
            raise SystemExit(f"{first['system']} and {record['system']} saw other data in {run}.")


def _cell(runs: list[Record], figure: str) -> str:
    if not runs:
        return "not run"
    comparable = [run for run in runs if not run["elsewhere"]]
    if figure in TIMINGS:
        runs = comparable or runs
    values = [run[figure] for run in runs]
    text = f"{statistics.mean(values):.1f}"
    if len(values) > 1:
        text += f" ± {statistics.stdev(values):.1f}"
    if figure == "accuracy" and runs[0]["seed"] is not None:
        text += f" ({len(runs)})"
    if figure in TIMINGS and not comparable:
        text += " ‡"
    return text + (" †" if any(map(_is_capped, runs)) else "")


def _is_capped(record: Record) -> bool:
    return "default_steps" in record and record["steps"] < record["default_steps"]


def _footnotes(records: list[Record]) -> list[str]:
    caps = dict.fromkeys(
        "`{system}`, {dataset}, k = {k}: {steps} of {default_steps:,}".format(**record)
        for record in records
        if _is_capped(record)
    )
    notes = [f"† Stopped short of SetFit's default steps. {'; '.join(caps)}."] if caps else []
    if any(record["elsewhere"] for record in records):
        notes.append("‡ Timed only on another machine, so it does not compare with the rest.")
    return notes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results-dir", type=Path, default=RESULTS_DIR)
    results_dir = parser.parse_args().results_dir
    print(render([record for name in SYSTEMS for record in read_records(results_dir, name)]))


if __name__ == "__main__":
    main()
