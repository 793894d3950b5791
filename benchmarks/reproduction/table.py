"""The `paper` recipe's runs beside the paper's Table 1."""

from collections import defaultdict
from collections.abc import Sequence

from benchmarks.classification.records import Record
from benchmarks.reproduction.curves import chosen_step
from ufo_jax.experiments import tables
from ufo_jax.experiments.paper_figures import TASKS, paper_score

_HEADER = ("Task", "Test items", "Method", "Steps", "Step kept", "Ours", "The paper", "Difference")


def render(runs: Sequence[Record]) -> str:
    """One run shows its 95% interval over the items, and several their deviation."""
    groups: dict[tuple[str, int, tables.Setting], list[Record]] = defaultdict(list)
    for run in sorted(runs, key=_place):
        groups[run["task"], run["n"], tables.setting_of(run)].append(run)
    rows = []
    for (task, items, (method, k, _)), alike in groups.items():
        scores, published = [run["score"] for run in alike], paper_score(task, method, k)
        ours = tables.mean_and_deviation(scores)
        if len(alike) == 1:
            ours += " [{:.1f}, {:.1f}]".format(*alike[0]["score_interval"])
        kept = ", ".join(str(chosen_step(run["curves"])) for run in alike if run["steps"])
        difference = sum(scores) / len(scores) - published
        rows.append(
            [TASKS[task], f"{items:,}", method, str(alike[0]["steps"]), kept]
            + [ours, f"{published:.2f}", f"{difference:+.2f}"]
        )
    return tables.markdown_table(_HEADER, rows)


def _place(run: Record) -> tuple[object, ...]:
    return list(TASKS).index(run["task"]), run["n"], tables.setting_of(run).place(), run["seed"]
