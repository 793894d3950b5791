"""Each task's score and calibration error, beside the baselines and the last release."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.records import RESULTS, Record, read_records
from ufo_jax.experiments.tables import markdown_table

RESULTS_DIR = RESULTS / "suite"
_HEADER = ("Task", "Draws", "Commonest class", "Zero-shot", "Last release", "Score", "Change")
_HEADER += ("Calibration error, last release", "Calibration error")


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
    """The release is shown only where it has been run on all the same draws."""
    ours, theirs = (runs_of(name, model, split, k, folder) for name in (system, "release"))
    zero_shot, rows = runs_of("release", model, split, 0, folder), {}
    zero_shot |= runs_of(system, model, split, 0, folder)
    for task, runs in sorted(ours.items()):
        before = [theirs[task].get(draw, {}) for draw in runs]
        now, unaided = list(runs.values()), list(zero_shot[task].values())
        scores = _mean(before, "score"), _mean(now, "score")
        rows[f"`{task}`"] = [len(now), _mean(now, "commonest"), _mean(unaided, "score"), *scores]
        rows[f"`{task}`"] += [scores[1] - scores[0], _mean(before, "ece"), _mean(now, "ece")]
    return _with_means(_HEADER, rows, ["{:.0f}", *["{:.1f}"] * 4, "{:+.1f}", "{:.1f}", "{:.1f}"])


def learning_curve(model: str, folder: Path = RESULTS_DIR) -> str:
    """On the first draw, for the tasks that have been fitted on their whole pool."""
    sizes = {"k = 1": 1, "k = 5": 5, "k = 10": 10, "100 rows": 100, "400 rows": 400, "The pool": -1}
    names = {"current": f"`{model}`", "setfit": "SetFit", "tfidf": "TF-IDF"}
    rows = []
    for task, system in itertools.product(
        sorted(runs_of("current", model, "test", -1, folder)), names
    ):
        runs = [run for run in read_records(folder, system) if run["task"] == task]
        runs = [run for run in runs if run["split"] == "test" and run["draw"] == 0]
        scores = {
            run["k"]: run["score"] for run in runs if system != "current" or run["model"] == model
        }
        cells = (f"{scores[k]:.1f}" if k in scores else "" for k in sizes.values())
        rows.append([f"`{task}`" if system == "current" else "", names[system], *cells])
    return markdown_table(("Task", "System", *sizes), rows)


def base_models(models: Sequence[str], folder: Path = RESULTS_DIR) -> str:
    """The system `models`, on dev rows."""
    runs = [runs_of("models", model, "dev", 10, folder) for model in models]
    rows = {
        f"`{task}`": [own[0]["rows"], *(_mean(list(each[task].values()), "score") for each in runs)]
        for task, own in sorted(runs[0].items())
    }
    header = ("Task", "Rows", *(f"`{model}`" for model in models))
    return _with_means(header, rows, ["{:.0f}", *["{:.1f}"] * len(models)])


def beside_setfit(models: Sequence[str], folder: Path = RESULTS_DIR) -> str:
    """On the first draw. Where SetFit ran with several encoders, its best score counts."""
    ours = [runs_of("current", model, "test", 10, folder) for model in models]
    runs = [run for run in read_records(folder, "setfit") if (run["draw"], run["k"]) == (0, 10)]
    runs = [run for run in runs if run["task"] in ours[0]]
    best = {run["task"]: run for run in sorted(runs, key=lambda run: (run["task"], run["score"]))}
    rows = {}
    for task, theirs in best.items():
        systems = [theirs, *(one[task].get(0, {}) for one in ours)]
        figures = (_mean([run], field) for field in ("score", "ece") for run in systems)
        rows[f"`{task}`" + " †" * theirs["cut_short"]] = [theirs["steps"], *figures]
    names = ["SetFit", *(f"`{model}`" for model in models)]
    header = ("Task", "SetFit's steps", *names, *(f"Calibration error, {one}" for one in names))
    return _with_means(header, rows, ["{:.0f}", *["{:.1f}"] * 2 * len(names)])


def beside_full(model: str, split: str, system: str = "fast", folder: Path = RESULTS_DIR) -> str:
    """At k = 10, on the draws that `system` has. Both sides are the last release's."""
    full, rows = runs_of("release", model, split, 10, folder), {}
    for task, runs in sorted(runs_of(system, model, split, 10, folder).items()):
        own = list(runs.values())
        scores = _mean([full[task].get(draw, {}) for draw in runs], "score"), _mean(own, "score")
        rows[f"`{task}`"] = [len(own), *scores, _mean(own, "ece")]
    header = ("Task", "Draws", "Full", "Fast", "Its calibration error")
    return _with_means(header, rows, ["{:.0f}", *["{:.1f}"] * 3])


def _with_means(header: Sequence[str], rows: dict[str, list[float]], shapes: Sequence[str]) -> str:
    """The first figure of a row is a count, and has no mean. What was not run stays blank."""
    if rows:
        rows = rows | {f"Mean of {len(rows)}": [np.nan, *np.mean(list(rows.values()), 0)[1:]]}
    cells = (
        [name, *("" if np.isnan(x) else f.format(x) for f, x in zip(shapes, row, strict=True))]
        for name, row in rows.items()
    )
    return markdown_table(header, list(cells))


def _mean(runs: list[Record], field: str) -> float:
    return float(np.mean([run.get(field, np.nan) for run in runs] or [np.nan]))
