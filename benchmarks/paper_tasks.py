"""What `fit` gives on the paper's four tasks, beside zero-shot and the last release."""

from collections.abc import Callable, Sequence

from benchmarks.experiments import SWEEPS, read_runs
from benchmarks.records import Record
from ufo_jax.experiments.paper_figures import TASKS
from ufo_jax.experiments.tables import markdown_table, mean_and_deviation

_MODELS = ("small", "deberta", "large", "deberta-large")
_PARTS = ("pairs", "choice", "coreference")


def table() -> str:
    names = [name for name in SWEEPS if name.partition("_")[2] in _PARTS]
    everything = [run for name in names for run in read_runs(name)], read_runs("release")
    rows = []
    for model in _MODELS:
        now, before = ([run for run in runs if run["model"] == model] for runs in everything)
        one_a_task = {run["task"]: run for run in before + now}.values()
        figures = {"zero-shot": _cells(list(one_a_task), lambda run: run["zero_shot_score"])}
        for k in sorted({run["k"] for run in now}):
            figures[f"k = {k}"] = _cells([run for run in now if run["k"] == k])
        figures["k = 10, the last release"] = _cells(before)
        if fitted := [run for run in now if run["k"] == 10]:
            figures["k = 10, calibration error"] = _cells(fitted, lambda run: run["metrics"]["ece"])
        for name, cells in figures.items():
            rows.append([f"`{model}`" if name == "zero-shot" else "", name, *cells])
    return markdown_table(["Model", "", *TASKS.values()], rows)


def _cells(
    runs: Sequence[Record], figure: Callable[[Record], float] = lambda run: run["score"]
) -> list[str]:
    by_task = ([figure(run) for run in runs if run["task"] == task] for task in TASKS)
    return [mean_and_deviation(figures) if figures else "" for figures in by_task]
