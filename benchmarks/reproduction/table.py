"""The `paper` recipe's runs in the layout of the paper's Table 1, and what each cell used."""

import itertools
from collections.abc import Sequence

from benchmarks.records import Record
from benchmarks.reproduction.curves import chosen_step
from ufo_jax.experiments import tables
from ufo_jax.experiments.paper_figures import TABLE_1, TASKS

_HEADER = ("Task", "k", "Method", "Seeds", "Dev items", "Scored every", "Steps run", "Step kept")


def table_1(runs: Sequence[Record]) -> str:
    """Every cell, with the paper's figure in brackets."""
    ours, rows = tables.group(runs), []
    for (method, k), published in TABLE_1.items():
        scores = ours.get(tables.Setting(method, k, 1.0), {})
        cells = (tables.mean_and_deviation(scores.get(task, [])) for task in TASKS)
        both = (f"{cell} ({theirs:.2f})" for cell, theirs in zip(cells, published, strict=True))
        rows.append(["all" if k < 0 else str(k), method, *both])
    return tables.markdown_table(["k", "Method", *TASKS.values()], rows)


def shortcuts(runs: Sequence[Record]) -> str:
    """How each trained cell chose its step."""
    trained, rows = sorted((run for run in runs if run["steps"]), key=_place), []
    for _, group in itertools.groupby(trained, _place):
        first, *_ = alike = list(group)
        config, curves = first["config"], [run["curves"] for run in alike]
        last = max(int(one["dev_score"][0][-1]) for one in curves)
        row = [TASKS[first["task"]], first["k"], first["method"], len(alike)]
        row += [config["dev_limit"] or "all", config["dev_every"], f"{last} of {first['steps']}"]
        rows.append([*map(str, row), ", ".join(str(chosen_step(one)) for one in curves)])
    return tables.markdown_table(_HEADER, rows)


def _place(run: Record) -> tuple[object, ...]:
    return list(TASKS).index(run["task"]), tables.setting_of(run).place()
