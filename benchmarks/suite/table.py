"""Each task's score and calibration error, beside the baselines and the last release."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.classification.records import Record, read_records
from ufo_jax.experiments.tables import markdown_table

RESULTS_DIR = Path(__file__).parents[2] / "results" / "suite"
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
    zero_shot, rows = runs_of(system, model, split, 0, folder), {}
    for task, runs in sorted(ours.items()):
        before = [theirs[task].get(draw, {}) for draw in runs]
        now, unaided = list(runs.values()), list(zero_shot[task].values())
        scores = _mean(before, "score"), _mean(now, "score")
        rows[f"`{task}`"] = [len(now), _mean(now, "commonest"), _mean(unaided, "score"), *scores]
        rows[f"`{task}`"] += [scores[1] - scores[0], _mean(before, "ece"), _mean(now, "ece")]
    if rows:
        rows[f"Mean of {len(rows)}"] = [np.nan, *np.mean(list(rows.values()), 0)[1:]]
    shapes = ["{:.0f}", *["{:.1f}"] * 4, "{:+.1f}", "{:.1f}", "{:.1f}"]
    cells = (
        [name, *("" if np.isnan(x) else f.format(x) for f, x in zip(shapes, row, strict=True))]
        for name, row in rows.items()
    )
    return markdown_table(_HEADER, list(cells))


def _mean(runs: list[Record], field: str) -> float:
    return float(np.mean([run.get(field, np.nan) for run in runs] or [np.nan]))
