"""The suite's results as tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.records import RESULTS, Record, read_records
from ufo_jax.experiments.paper_figures import TASKS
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


def default_and_small(folder: Path = RESULTS_DIR) -> str:
    """`small_sample` has the tasks of which the default answered only the first rows."""
    small = runs_of("small", "small", "test", 10, folder)
    small |= runs_of("small_sample", "small", "test", 10, folder)
    rows = {}
    for task, runs in sorted(runs_of("current", "default", "test", 10, folder).items()):
        figures = (_mean(runs.values(), name) for name in ("score", "ece"))
        beside = _mean((small[task].get(draw, {}) for draw in runs), "score")
        rows[f"`{task}`" + " †" * (len(runs) == 1)] = [runs[0]["rows"], *figures, beside]
    return _with_means(("Task", "Rows", "Default", "Its calibration error", "`small`"), rows)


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
    """The mean on the first draw, of the tasks that `small` has fitted at every size."""
    sizes = {"k = 1": 1, "k = 5": 5, "k = 10": 10, "100 rows": 100, "400 rows": 400, "The pool": -1}
    names = {"small": "`small`", "setfit": "SetFit", "tfidf": "TF-IDF"}
    scores = {
        (system, run["task"], run["k"]): run["score"]
        for system in names
        for run in read_records(folder, system)
        if (run["split"], run["draw"]) == ("test", 0)
    }
    tasks = [
        t for t in runs_of("small", "small", "test", 400, folder) if ("setfit", t, 10) in scores
    ]
    rows = []
    for system, name in names.items():
        means = (
            np.mean([scores.get((system, t, k), np.nan) for t in tasks]) for k in sizes.values()
        )
        rows.append([name, *("" if np.isnan(mean) else f"{mean:.1f}" for mean in means)])
    return markdown_table((f"Mean of {len(tasks)} tasks", *sizes), rows)


def base_models(models: Sequence[str], folder: Path = RESULTS_DIR) -> str:
    """On dev rows: the system `models`, and the sweeps named after each model."""
    rows: dict[str, list[float]] = {}
    for model in models:
        for task, runs in sorted(runs_of("models", model, "dev", 10, folder).items()):
            rows.setdefault(f"`{task}`", [runs[0]["rows"]]).append(_mean(runs.values(), "score"))
        for run in read_records(RESULTS / "experiments", f"dev_{model}"):
            rows.setdefault(TASKS[run["task"]], [run["n"]]).append(run["score"])
    return _with_means(("Task", "Rows", *(f"`{model}`" for model in models)), rows)


def beside_setfit(folder: Path = RESULTS_DIR) -> str:
    """On the first draw."""
    ours = [runs_of(system, "default", "test", 10, folder) for system in ("current", "fast")]
    plain, tuned = (
        {
            run["task"]: run
            for run in read_records(folder, name)
            if (run["draw"], run["k"]) == (0, 10)
        }
        for name in ("setfit_plain", "setfit")
    )
    rows = {}
    for task in sorted(tuned.keys() & ours[0].keys()):
        systems = [plain.get(task, {}), tuned[task], *(own[task].get(0, {}) for own in ours)]
        scores = [_mean([run], "score") for run in systems]
        rows[f"`{task}`" + " †" * tuned[task]["cut_short"]] = [tuned[task]["steps"], *scores]
    header = ("Task", "Tuned SetFit's steps", "Plain SetFit", "Tuned SetFit", "Default", "`--fast`")
    return _with_means(header, rows)


def _with_means(header: Sequence[str], rows: dict[str, list[float]]) -> str:
    """The first figure of a row is a count, and has no mean. What was not run stays blank.

    Where some rows have blanks, a second mean is of those that have none.
    """
    whole = [row for row in rows.values() if not np.isnan(row[1:]).any()]
    groups = [own for own in (list(rows.values()), whole) if own]
    rows = rows | {f"Mean of {len(own)}": [np.nan, *np.mean(own, 0)[1:]] for own in groups}
    cells = (
        [name, *("" if np.isnan(x) else f"{x:.{min(n, 1)}f}" for n, x in enumerate(row))]
        for name, row in rows.items()
    )
    return markdown_table(header, list(cells))


def _mean(runs: Iterable[Record], field: str) -> float:
    return float(np.mean([run.get(field, np.nan) for run in runs] or [np.nan]))
