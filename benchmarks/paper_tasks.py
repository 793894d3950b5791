"""The default recipe on the paper's tasks: what `fit` gives, and what each part adds."""

from collections.abc import Iterable, Sequence

from benchmarks.experiments import read_runs
from benchmarks.records import Record
from ufo_jax.experiments.paper_figures import TASKS
from ufo_jax.experiments.tables import markdown_table, mean_and_deviation

_ABLATED_TASKS = ("scitail", "mctest", "gap")


def defaults() -> str:
    rows = [
        [f"`{model}`, zero-shot", *_cells(read_runs(f"zero_shot_{model}"), TASKS)]
        for model in ("small", "base", "large", "deberta-large")
    ]
    kinds = ("pairs", "choice", "coreference")
    fitted = [run for kind in kinds for run in read_runs(f"default_{kind}")]
    rows.append(["The default, k = 10", *_cells(fitted, TASKS)])
    return markdown_table(["Model", *TASKS.values()], rows)


def ablations() -> str:
    tasks, tuned = _ABLATED_TASKS, read_runs("dev_stilts")
    rows = [
        ["Zero-shot, the paper's wording", *_zero_shot(read_runs("paper_conversion"), tasks)],
        ["Zero-shot, our wording", *_zero_shot(tuned, tasks)],
        ["Plain fine-tuning", *_cells(tuned, tasks)],
        ["Fine-tuning through the block", *_cells(read_runs("dev_means"), tasks)],
    ]
    return markdown_table(["Method", *(TASKS[task] for task in tasks)], rows)


def _zero_shot(runs: Sequence[Record], tasks: Iterable[str]) -> list[str]:
    """Every run of a task records the same zero-shot score beside its own."""
    last_runs = {run["task"]: run for run in runs}
    return _cells(list(last_runs.values()), tasks, "zero_shot_score")


def _cells(runs: Sequence[Record], tasks: Iterable[str], figure: str = "score") -> list[str]:
    by_task = ([run[figure] for run in runs if run["task"] == task] for task in tasks)
    return [mean_and_deviation(figures) if figures else "" for figures in by_task]
