"""What a run logged at each step, as a record and as a picture."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from benchmarks.records import Record
from ufo_jax.experiments.paper_figures import TASKS, paper_score

Curves = dict[str, list[list[float]]]  # For each name, the steps and then the values.
_KEPT = ("l_S", "l_T", "lambda", "dev_score")
_COLOURS = {"ufo": "C0", "stilts": "C1", "zero_shot": "grey"}


def read_curves(workdir: Path) -> Curves:
    """Empty for a run that shares another's weights, and so logs nothing."""
    curves: Curves = defaultdict(lambda: [[], []])
    file = workdir / "metrics.jsonl"
    for logged in map(json.loads, file.read_text().splitlines() if file.exists() else []):
        for name in _KEPT:
            if name in logged:
                curves[name][0].append(logged["step"])
                curves[name][1].append(round(logged[name], 4))
    return dict(curves)


def chosen_step(curves: Curves) -> int:
    """The first of the steps with the best dev score, as the loop keeps it."""
    steps, scores = curves["dev_score"]
    return int(steps[scores.index(max(scores))])


def figure(runs: Sequence[Record]) -> Figure:
    """A row of three panels for each task, and a line for each run at k = 10."""
    runs = [run for run in runs if "curves" in run and run["method"] in _COLOURS and run["k"] == 10]
    tasks = list(dict.fromkeys(run["task"] for run in runs))
    picture = Figure(figsize=(12, 4 * len(tasks)), layout="constrained")
    for task, panels in zip(tasks, picture.subplots(len(tasks), 3, squeeze=False), strict=True):
        _draw_task(task, [run for run in runs if run["task"] == task], *panels)
    return picture


def _draw_task(task: str, runs: Sequence[Record], loss: Axes, dev: Axes, gate: Axes) -> None:
    for run in runs:
        curves, method = run["curves"], run["method"]
        dev.plot(*curves["dev_score"], ".-", color=_COLOURS[method], label=f"{method}, dev")
        if method == "ufo":
            loss.plot(*curves["l_S"], color="C2", linewidth=1, label="l_S")
            loss.plot(*curves["l_T"], color="C3", linewidth=1, label="l_T")
            gate.plot(*curves["lambda"], color=_COLOURS[method], label=method)
    for method, colour in _COLOURS.items():
        published = paper_score(task, method, 0 if method == "zero_shot" else 10)
        dev.axhline(published, color=colour, linestyle=":", label=f"{method}, the paper on test")
    titles = {loss: "loss of ufo", dev: "score (%)", gate: "mean λ on target queries"}
    for panel, title in titles.items():
        panel.set(title=f"{TASKS[task]}: {title}", xlabel="step")
        lines = {line.get_label(): line for line in panel.lines}  # Seeds share an entry.
        panel.legend(
            handles=list(lines.values()),
            loc="upper center",
            bbox_to_anchor=(0.5, -0.2),  # Below the panel, where it hides no curve.
            fontsize="small",
            ncols=2,
        )
    dev.set_xscale("log")  # One method may take twenty times the steps of the other.
    dev.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    dev.xaxis.set_major_formatter("{x:g}")
    dev.minorticks_off()
    gate.set_ylim(0, 1)
