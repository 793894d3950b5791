"""Runs → a picture of score against the amount of training data, one panel a task."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ufo_jax.experiments import tables
from ufo_jax.experiments.config import METHODS
from ufo_jax.experiments.paper_figures import TASKS, paper_score
from ufo_jax.inference.encoder import Json


def render(runs: Sequence[Json]) -> bytes:
    """A PNG."""
    tasks, scores = list(dict.fromkeys(run["task"] for run in runs)), tables.group(runs)
    amounts = list(dict.fromkeys(setting.amount for setting in scores if setting.k))
    figure = Figure(figsize=(1.5 + 3.6 * len(tasks), 3.8), layout="constrained")
    for task, axes in zip(tasks, figure.subplots(1, len(tasks), squeeze=False)[0], strict=True):
        for number, method in enumerate(METHODS):
            points = {
                one: by[task] for one, by in scores.items() if one[0] == method and task in by
            }
            style = {"color": f"C{number}", "label": method}
            if points and next(iter(points)).k == 0:
                axes.axhline(np.mean(list(points.values())), linestyle="--", **style)
            elif points:
                places = [amounts.index(setting.amount) for setting in points]
                means = [np.mean(values) for values in points.values()]
                spreads = [np.std(one, ddof=min(1, len(one) - 1)) for one in points.values()]
                axes.errorbar(places, means, spreads, marker="o", capsize=3, **style)
                paper = [one.fraction == 1 and paper_score(task, method, one.k) for one in points]
                axes.plot(places, [one or np.nan for one in paper], "x", color=style["color"])
        axes.set_xticks(range(len(amounts)), [amount.split()[0] for amount in amounts])
        axes.set(title=TASKS.get(task, task), xlabel="k, or share of train (×: the paper)")
    figure.axes[0].set_ylabel("score (%)")
    lines = {
        label: line
        for axes in figure.axes
        for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(lines.values(), lines.keys(), loc="outside right center")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
