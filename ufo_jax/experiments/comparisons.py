"""A sweep's predictions → a table that tests each method against the others on the same items."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ufo_jax.experiments.datasets import digest
from ufo_jax.experiments.paper_figures import TASKS
from ufo_jax.experiments.significance import holm, item_scores, paired_p_value
from ufo_jax.experiments.tables import Setting, markdown_table, setting_of
from ufo_jax.inference.encoder import Json

_HEADER = ("Task", "k", "Method", "Against", "Items", "Difference", "p", "Corrected p")
_NOTES = (
    "Each item's score is averaged over a method's seeds, and the methods are compared item by "
    "item. So p allows for the draw of items, and not for that of seeds. Holm's correction is over "
    "the rows of one task."
)


def render(runs: Iterable[tuple[Json, Sequence[Json]]]) -> str:
    """From each run's results and any predictions that it kept. Empty if no pairs."""
    groups: dict[tuple[str, str], dict[Setting, list[np.ndarray]]] = defaultdict(dict)
    lacking = 0
    for results, rows in runs:
        lacking += not rows
        if rows:
            items = digest([(row["item"], row["label"]) for row in rows])
            marks = np.array([(row["earned"], row["possible"]) for row in rows])
            by_setting = groups[results["task"], items]
            by_setting.setdefault(setting_of(results), []).append(item_scores(marks))
    table = [row for (task, _), by_setting in groups.items() for row in _rows(task, by_setting)]
    parts = [markdown_table(_HEADER, table), _NOTES] if table else []
    if lacking:
        parts.append(f"The paired tests leave out {lacking} of the runs: they kept no predictions.")
    return "".join(f"\n{part}\n" for part in parts)


def _rows(task: str, by_setting: dict[Setting, list[np.ndarray]]) -> list[list[str]]:
    rows, p_values = [], []
    ordered = sorted(by_setting, key=Setting.place)
    for other, one in sorted(itertools.combinations(ordered, 2), key=lambda two: two[1].place()):
        if other.k == 0 or other.amount == one.amount:
            differences = np.mean(by_setting[one], 0) - np.mean(by_setting[other], 0)
            names = [TASKS.get(task, task), one.amount, one.method, other.method]
            rows.append([*names, str(len(differences)), f"{differences.mean():+.2f}"])
            p_values.append(paired_p_value(differences))
    return [
        [*row, *(f"{p:.3f}" if p >= 0.001 else "<0.001" for p in both)]
        for row, *both in zip(rows, p_values, holm(p_values), strict=True)  # type: ignore[misc]
    ]
