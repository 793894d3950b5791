"""Runs → a Markdown table of mean ± deviation over seeds, beside the paper's figures."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ufo_jax.experiments.paper_figures import TASKS, paper_score

if TYPE_CHECKING:  # The peers' environment has no jax.
    from ufo_jax.inference.encoder import Json

_ORDER = ("majority", "zero_shot", "spans", "target_only", "protonet", "stilts", "probe", "ufo")


class Setting(NamedTuple):
    """`k` is 0 for a method that does not train, and −1 for a `fraction` of all the data."""

    method: str
    k: int
    fraction: float

    @property
    def amount(self) -> str:
        return str(self.k) if self.k >= 0 else f"{self.fraction:.0%} of train"

    def place(self) -> tuple[bool, int, float, int]:
        """Sorts settings as the paper's table does."""
        return self.k < 0, self.k, self.fraction, _ORDER.index(self.method)


def setting_of(run: "Json") -> Setting:
    k = 0 if run["method"] in ("majority", "zero_shot") else run["k"]
    return Setting(run["method"], k, run["config"]["train_fraction"])


def group(runs: Sequence["Json"]) -> dict[Setting, dict[str, list[float]]]:
    """Each setting's scores by task, in the order of the paper's table."""
    scores: dict[Setting, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        scores[setting_of(run)][run["task"]].append(run["score"])
    return {setting: dict(scores[setting]) for setting in sorted(scores, key=Setting.place)}


def mean_and_deviation(scores: Sequence[float]) -> str:
    if len(scores) < 2:
        return f"{scores[0]:.2f}" if scores else "not run"
    return f"{statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def render(runs: Sequence["Json"]) -> str:
    tasks = list(dict.fromkeys(run["task"] for run in runs))
    rows = []
    for setting, by_task in group(runs).items():
        counts = sorted({len(scores) for scores in by_task.values()})
        row = [setting.method, setting.amount, "–".join(map(str, counts))]
        for task in tasks:
            paper = paper_score(task, setting.method, setting.k) if setting.fraction == 1 else None
            ours = mean_and_deviation(by_task.get(task, []))
            row.append(ours if paper is None else f"{ours} ({paper:.2f})")
        rows.append(row)
    header = ["Method", "k", "Runs", *(TASKS.get(task, task) for task in tasks)]
    notes = "In brackets: the paper's figure, for RoBERTa-large on the test split."
    if any(run["used_dev_labels"] for run in runs):
        notes += " These runs used dev labels to choose their step."
    return f"{markdown_table(header, rows)}\n\n{notes}\n"
