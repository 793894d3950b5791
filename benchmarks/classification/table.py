"""Print the result files as Markdown: python -m benchmarks.classification.table"""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from benchmarks.classification.problems import TEMPLATES
from benchmarks.classification.records import RESULTS_DIR, SYSTEMS, Record, read_records
from ufo_jax.experiments.tables import markdown_table

Cell = Callable[[list[Record]], str]


def render(records: list[Record]) -> str:
    _check_same_data(records)
    tables = [
        _table("Accuracy, % (seeds)", records, _accuracy, "not run"),
        _table("Calibration error, points", records, lambda runs: _spread(runs, "ece"), "not run"),
    ]
    # Timings compare only on one machine at one precision, so the table takes one such setting.
    by_setting: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if "machine" in record:
            by_setting["{machine}, {precision}".format(**record)].append(record)
    if by_setting:
        setting, runs = max(sorted(by_setting.items()), key=lambda entry: _systems(entry[1]))
        tables += [f"Timed on {setting}:", _table("Fit; texts a second", runs, _timings, "")]
    return "\n\n".join(tables + _footnotes(records) + _coverage(records))


def _systems(records: list[Record]) -> tuple[bool, int]:
    """A setting that has us comes first, and then the fullest."""
    systems = {record["system"] for record in records}
    return "ufo_small" in systems, len(systems)


def _table(title: str, records: list[Record], cell: Cell, missing: str) -> str:
    rows: dict[tuple[int, str], dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in sorted(records, key=lambda record: -record["k"]):
        rows[record["k"], record["system"]][record["dataset"]].append(record)

    def text(runs: list[Record]) -> str:
        return cell(runs) + " †" * any(map(_is_capped, runs)) if runs else missing

    return markdown_table(
        [title, "k", *TEMPLATES],
        [
            [f"`{system}`", str(k), *(text(runs[dataset]) for dataset in TEMPLATES)]
            for (k, system), runs in rows.items()
        ],
    )


def _check_same_data(records: list[Record]) -> None:
    seen: dict[tuple[str, int, int | None], Record] = {}
    for record in records:
        run = (record["dataset"], record["k"], record["seed"])
        first = seen.setdefault(run, record)
        if first["data"] != record["data"]:
            raise SystemExit(f"{first['system']} and {record['system']} saw other data in {run}.")


def _spread(runs: list[Record], figure: str) -> str:
    values = [run[figure] for run in runs]
    deviation = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{deviation}"


def _accuracy(runs: list[Record]) -> str:
    return _spread(runs, "accuracy") + (f" ({len(runs)})" if runs[0]["seed"] is not None else "")


def _timings(runs: list[Record]) -> str:
    fit = statistics.mean(run["fit_cpu_seconds"] for run in runs)
    rate = statistics.mean(run["test_rows"] / run["predict_cpu_seconds"] for run in runs)
    return f"{fit:.0f} s; {rate:.1f}"


def _is_capped(record: Record) -> bool:
    return "default_steps" in record and record["steps"] < record["default_steps"]


def _coverage(records: list[Record]) -> list[str]:
    runs = [
        (run["accuracy"], *run["estimate_interval"])
        for run in records
        if "estimate_interval" in run
    ]
    held = sum(low <= accuracy <= high for accuracy, low, high in runs)
    return [
        f"The fit's own 90% interval held the test accuracy in {held} of {len(runs)} runs."
    ] * bool(runs)


def _footnotes(records: list[Record]) -> list[str]:
    caps = dict.fromkeys(
        "`{system}`, {dataset}, k = {k}: {steps} of {default_steps:,}".format(**record)
        for record in records
        if _is_capped(record)
    )
    return [f"† Stopped short of SetFit's default steps. {'; '.join(caps)}."] if caps else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results-dir", type=Path, default=RESULTS_DIR)
    results_dir = parser.parse_args().results_dir
    print(render([record for name in SYSTEMS for record in read_records(results_dir, name)]))


if __name__ == "__main__":
    main()
