"""The suite's results as tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.records import RESULTS, Record, read_records
from ufo_jax.experiments.tables import markdown_table

RESULTS_DIR = RESULTS / "suite"


def runs_of(
    system: str, model: str, split: str, k: int, folder: Path
) -> dict[str, dict[int, Record]]:
    """By task, and then by draw."""
    found: dict[str, dict[int, Record]] = defaultdict(dict)
    for run in read_records(folder, system):
        if (run["model"], run["split"], run["k"]) == (model, split, k):
            found[run["task"]][run["draw"]] = run
    return found


def render(
    model: str, split: str, k: int = 10, system: str = "current", folder: Path = RESULTS_DIR
) -> str:
    rows = {
        f"`{task}`": [len(runs), *(_mean(runs.values(), x) for x in ("commonest", "score", "ece"))]
        for task, runs in sorted(runs_of(system, model, split, k, folder).items())
    }
    return _with_means(("Task", "Draws", "Commonest class", "Score", "Calibration error"), rows)


def at_the_cut(folder: Path = RESULTS_DIR) -> str:
    """The system `cut`, which was run with --every-text."""
    rows = {}
    for task, runs in sorted(runs_of("cut", "default", "test", 10, folder).items()):
        own = list(runs.values())
        rows[f"`{task}`"] = [len(own), *(_mean(own, x) for x in ("read", "score", "every_text"))]
    header = ("Task", "Draws", "Texts read, %", "Score", "With every text read")
    return _with_means(header, rows)


def fast_models(folder: Path = RESULTS_DIR) -> str:
    """On the first draw. The system `taught` had --unlabelled."""
    systems = [
        runs_of(name, "default", "test", 10, folder) for name in ("current", "fast", "taught")
    ]
    rows = {
        f"`{task}`": [runs[0].get("layers", 12), *(own[task][0]["score"] for own in systems)]
        for task, runs in sorted(systems[-1].items())
    }
    return _with_means(("Task", "Layers kept", "Default", "`--fast`", "Taught"), rows)


def learning_curve(folder: Path = RESULTS_DIR) -> str:
    """The mean on the first draw, of the tasks that a fast model has fitted on their whole pool."""
    sizes = {"k = 1": 1, "k = 5": 5, "k = 10": 10, "100 rows": 100, "400 rows": 400, "The pool": -1}
    names = {"current": "The default", "fast": "`--fast`", "setfit": "SetFit", "tfidf": "TF-IDF"}
    tasks, rows = sorted(runs_of("fast", "default", "test", -1, folder)), []
    for system, name in names.items():
        runs = [run for run in read_records(folder, system) if run["split"] == "test"]
        runs = [run for run in runs if run["draw"] == 0 and run["model"] != "small"]
        scores = {(run["task"], run["k"]): run["score"] for run in runs}
        means = (np.mean([scores.get((task, k), np.nan) for task in tasks]) for k in sizes.values())
        rows.append([name, *("" if np.isnan(mean) else f"{mean:.1f}" for mean in means)])
    return markdown_table((f"Mean of {len(tasks)} tasks", *sizes), rows)


def base_models(models: Sequence[str], folder: Path = RESULTS_DIR) -> str:
    """The system `models`, on dev rows."""
    runs = [runs_of("models", model, "dev", 10, folder) for model in models]
    rows = {
        f"`{task}`": [own[0]["rows"], *(_mean(list(each[task].values()), "score") for each in runs)]
        for task, own in sorted(runs[0].items())
    }
    header = ("Task", "Rows", *(f"`{model}`" for model in models))
    return _with_means(header, rows)


def beside_setfit(folder: Path = RESULTS_DIR) -> str:
    """On the first draw. Where SetFit ran with several encoders, its best score counts."""
    ours = [runs_of(system, "default", "test", 10, folder) for system in ("current", "fast")]
    runs = [run for run in read_records(folder, "setfit") if (run["draw"], run["k"]) == (0, 10)]
    runs = [run for run in runs if run["task"] in ours[0]]
    best = {run["task"]: run for run in sorted(runs, key=lambda run: (run["task"], run["score"]))}
    rows = {}
    for task, theirs in best.items():
        systems = [theirs, *(own[task].get(0, {}) for own in ours)]
        figures = [*(_mean([run], "score") for run in systems), theirs["ece"], systems[1]["ece"]]
        rows[f"`{task}`" + " †" * theirs["cut_short"]] = [theirs["steps"], *figures]
    header = ("Task", "SetFit's steps", "SetFit", "Default", "`--fast`")
    return _with_means((*header, "SetFit's calibration error", "The default's"), rows)


def _with_means(header: Sequence[str], rows: dict[str, list[float]]) -> str:
    """The first figure of a row is a count, and has no mean. What was not run stays blank."""
    if rows:
        rows = rows | {f"Mean of {len(rows)}": [np.nan, *np.mean(list(rows.values()), 0)[1:]]}
    cells = (
        [name, *("" if np.isnan(x) else f"{x:.{min(n, 1)}f}" for n, x in enumerate(row))]
        for name, row in rows.items()
    )
    return markdown_table(header, list(cells))


def _mean(runs: Iterable[Record], field: str) -> float:
    return float(np.mean([run.get(field, np.nan) for run in runs] or [np.nan]))
