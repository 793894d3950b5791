"""The `paper` recipe's runs in the layout of the paper's Table 1, and what each cell used."""

from collections import defaultdict
from collections.abc import Sequence

from benchmarks.records import Record
from benchmarks.reproduction.curves import chosen_step
from ufo_jax.experiments import tables
from ufo_jax.experiments.paper_figures import TABLE_1, TASKS

_HEADER = ("Task", "Method", "Precision", "Test items", "Dev items", "Scored every", "k")
_HEADER += ("Step kept, of those run",)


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
    """What each trained cell used. Cells that differ only in k share a row."""
    alike: dict[tuple[str, ...], dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted((run for run in runs if run["steps"]), key=_place):
        config = run["config"]
        precision = config["precision"].replace("auto", "float32")
        used = (precision, run["n"], config["dev_limit"] or "all", config["dev_every"])
        alike[TASKS[run["task"]], run["method"], *map(str, used)][run["k"]].append(run)
    rows = []
    for used, by_k in alike.items():
        steps = dict.fromkeys(map(_steps, by_k.values()))
        shown = map(_steps, by_k.values()) if len(steps) > 1 else steps
        rows.append([*used, "; ".join(map(str, by_k)), "; ".join(shown)])
    return tables.markdown_table(_HEADER, rows)


def _steps(seeds: Sequence[Record]) -> str:
    kept = ", ".join(str(chosen_step(run["curves"])) for run in seeds)
    return f"{kept} of {max(run['curves']['dev_score'][0][-1] for run in seeds)}"


def _place(run: Record) -> tuple[object, ...]:
    return list(TASKS).index(run["task"]), run["method"], run["k"]
