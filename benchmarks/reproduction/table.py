"""The `paper` recipe's runs in the layout of the paper's Table 1, and what each cell used."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from benchmarks.records import Record
from benchmarks.reproduction.curves import chosen_step
from ufo_jax.experiments import tables
from ufo_jax.experiments.paper_figures import TABLE_1, TASKS

_HEADER = ("Task", "Method", "Precision", "Test items", "Zero-shot on them", "Dev items", "k")
_HEADER += ("Margin", "Step kept, of those run")


def table_1(runs: Sequence[Record]) -> str:
    """Every cell, with the paper's figure in brackets, and a dagger if it is of a sample."""
    ours, rows = tables.group(runs), []
    sampled = tables.group([run for run in runs if run["config"]["eval_limit"]])
    for (method, k), published in TABLE_1.items():
        setting, cells = tables.Setting(method, k, 1.0), []
        for task, theirs in zip(TASKS, published, strict=True):
            score = tables.mean_and_deviation(ours.get(setting, {}).get(task, []))
            cells.append(f"{score}{'†' * (task in sampled.get(setting, {}))} ({theirs:.2f})")
        rows.append(["all" if k < 0 else str(k), method, *cells])
    return tables.markdown_table(["k", "Method", *TASKS.values()], rows)


def shortcuts(runs: Sequence[Record]) -> str:
    """What each trained cell used. Cells that differ only in k share a row."""
    alike: dict[tuple[str, ...], dict[int, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted((run for run in runs if run["steps"]), key=_place):
        alike[TASKS[run["task"]], run["method"], *_used(run)][run["k"]].append(run)
    rows = []
    for used, by_k in alike.items():
        steps = list(map(_steps, by_k.values()))
        widest = max(np.ptp(run["score_interval"]) for seeds in by_k.values() for run in seeds)
        shown = steps if len(set(steps)) > 1 else steps[:1]
        rows.append([*used, "; ".join(map(str, by_k)), f"{widest / 2:.1f}", "; ".join(shown)])
    return tables.markdown_table(_HEADER, rows)


def _used(run: Record) -> tuple[str, ...]:
    config = run["config"]
    dev = str(config["dev_limit"] or "all")
    if len(_scored_steps(run)) > 1:
        dev += f", every {config['dev_every']} steps" if config["dev_every"] > 1 else ", every step"
    else:
        dev = f"{dev}, for the threshold" if run["task"] == "gap" else "none"
    precision = config["precision"].replace("auto", "float32")
    return precision, str(run["n"]), f"{run['zero_shot_score']:.1f}", dev


def _scored_steps(run: Record) -> list[float]:
    return run["curves"].get("dev_score", [[]])[0]


def _steps(seeds: Sequence[Record]) -> str:
    if len(_scored_steps(seeds[0])) < 2:
        return f"the last of {seeds[0]['steps']}"
    kept: dict[float, list[str]] = defaultdict(list)
    for run in seeds:
        kept[_scored_steps(run)[-1]].append(str(chosen_step(run["curves"])))
    return " and ".join(f"{', '.join(steps)} of {last}" for last, steps in kept.items())


def _place(run: Record) -> tuple[object, ...]:
    return list(TASKS).index(run["task"]), run["method"], run["k"]
