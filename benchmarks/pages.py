"""Write the docs' tables and curves from the result files: python -m benchmarks.pages

A table stands between `<!-- table NAME -->` and `<!-- end -->`.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import documents, fitting, paper_tasks
from benchmarks.experiments import ROOT, SWEEPS, read_runs
from benchmarks.loop import measure as loop
from benchmarks.records import RESULTS, read_records
from benchmarks.reproduction import block, curves, figure_4, one_step, trials
from benchmarks.reproduction import table as reproduction
from benchmarks.speed import fast, rounding
from benchmarks.speed import table as speed
from benchmarks.suite import table as suite
from ufo_jax.experiments import tables
from ufo_jax.experiments.paper_figures import TASKS
from ufo_jax.experiments.tables import markdown_table

_REGION = re.compile(r"(<!-- table (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_ABLATIONS = {
    "dev_probe": "the probe alone",
    "dev_protonet": "the prototypical network",
    "dev_stilts": "STILTS",
    "dev_first_token": "the block on the first token",
    "dev_means": "the block on mean states",
    "dev_stilts_probe": "STILTS, then the probe",
    "dev_ufo": "the block on mean states, then the probe",
}
_ABLATED_TASKS = ("scitail", "mctest", "gap")


def _summary(runs: Sequence[dict[str, Any]], figure: Callable[[dict[str, Any]], float]) -> str:
    return tables.mean_and_deviation([figure(run) for run in runs])


def sweep(name: str) -> str:
    runs = sorted(read_runs(name), key=lambda run: list(TASKS).index(run["task"]))
    return tables.render(runs).rstrip() if runs else "Not run."


def _zero_shot(runs: Sequence[dict[str, Any]]) -> str:
    """Every run records the same one beside its own score."""
    return _summary(runs[:1], lambda run: run["zero_shot_score"])


def _by_task(names: Iterable[str], tasks: Iterable[str], k: int) -> list[list[dict[str, Any]]]:
    """Each task's runs with k examples, from those sweeps."""
    runs = [run for name in names for run in read_runs(name)]
    runs = [run for run in runs if run["method"] != "zero_shot" and run["k"] == k]
    return [[run for run in runs if run["task"] == task] for task in tasks]


def ablations() -> str:
    found = {name: _by_task([name], _ABLATED_TASKS, 10) for name in _ABLATIONS}
    rows = [["zero-shot", "", *map(_zero_shot, found["dev_probe"])]]
    for name, title in _ABLATIONS.items():
        scores = (_summary(runs, lambda run: run["score"]) for runs in found[name])
        rows.append([title, f"`{name}`", *scores])
    return markdown_table(["", "Sweep", *(TASKS[task] for task in _ABLATED_TASKS)], rows)


def relabelled() -> str:
    runs = read_records(RESULTS, "relabelled")
    rows = [
        [labels]
        + [
            _summary(
                [run for run in runs if (run["labels"], run["k"]) == (labels, k)],
                lambda run: run["accuracy"],
            )
            for k in (0, 10)
        ]
        for labels in dict.fromkeys(run["labels"] for run in runs)
    ]
    return markdown_table(["Labels", "Zero-shot", "k = 10"], rows)


def conversions() -> str:
    rows = []
    for name, title in (("paper_conversion", "the paper's"), ("our_conversion", "ours")):
        scores = {run["task"]: [run["score"]] for run in read_runs(name)}
        cells = (tables.mean_and_deviation(scores.get(task, [])) for task in ("mctest", "gap"))
        rows.append([title, f"`{name}`", *cells])
    return markdown_table(["Conversion", "Sweep", TASKS["mctest"], TASKS["gap"]], rows)


def relations() -> str:
    runs, rows = read_records(RESULTS, "relations"), []
    for k in sorted({run["k"] for run in runs}):
        alike = [run for run in runs if run["k"] == k]
        figures = ([run[key] for run in alike] for key in ("accuracy", "f1", "ece"))
        rows.append([str(k), str(len(alike)), *map(tables.mean_and_deviation, figures)])
    return markdown_table(["k", "Runs", "Accuracy", "Official F1", "Calibration error"], rows)


def paper_runs() -> list[dict[str, Any]]:
    names = [name for name in SWEEPS if name.startswith("paper_")]
    return [run for name in names for run in read_runs(name) if run["recipe"] == "paper"]


_TABLES: dict[str, Callable[[], str]] = {
    "table_1": lambda: reproduction.table_1(paper_runs()),
    "shortcuts": lambda: reproduction.shortcuts(paper_runs()),
    "block": lambda: block.table(read_runs),
    "one_example": lambda: trials.one_example(read_runs),
    "ten_examples": lambda: trials.ten_examples(read_runs),
    "one_step": one_step.table,
    "ablations": ablations,
    "defaults": paper_tasks.table,
    "relabelled": relabelled,
    "loop": loop.table,
    "documents": documents.accuracy_table,
    "document_times": documents.timing_table,
    "conversions": conversions,
    "relations": relations,
    "speed": lambda: speed.render(json.loads(speed.RESULTS_FILE.read_text())),
    "rounding": rounding.render,
    "suite": lambda: suite.render("small", "test"),
    "suite_one": lambda: suite.render("small", "test", 1),
    "suite_models": lambda: suite.base_models(["small", "base"]),
    "suite_curve": lambda: suite.learning_curve("small"),
    "suite_setfit": lambda: suite.beside_setfit(["small"]),
    "fitting": fitting.table,
    "suite_fast": lambda: suite.beside_full("small", "test"),
    "fast_rates": fast.table,
}


def table(name: str) -> str:
    if name in _TABLES:
        return _TABLES[name]()
    return sweep(name)


def refreshed(page: Path) -> str:
    text = page.read_text("utf-8")
    return _REGION.sub(lambda found: f"{found[1]}\n{table(found[2])}\n\n{found[3]}", text)


if __name__ == "__main__":
    for page in ROOT.glob("docs/*.md"):
        page.write_text(refreshed(page), "utf-8")
    drawn = [*paper_runs(), *read_runs("ten_scitail_whole")]
    curves.figure(drawn).savefig(ROOT / "docs" / "curves.png", dpi=90)
    figure_4.figure(read_runs("figure_4")).savefig(ROOT / "docs" / "figure4.png", dpi=90)
