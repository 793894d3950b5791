"""Tasks × methods × k × seeds, each a resumable run, sharing one cache of frozen activations."""

import ast
import copy
import functools
import itertools
import runpy
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ml_collections import ConfigDict

from ufo_jax.errors import InputError, notices
from ufo_jax.experiments import comparisons, plots, tables
from ufo_jax.experiments.config import UNFITTED, check_config
from ufo_jax.experiments.idle import idle_notice
from ufo_jax.experiments.launch import PREEMPTED
from ufo_jax.experiments.own_files import REPEATED, recommending
from ufo_jax.experiments.run import closing_line, run
from ufo_jax.experiments.side_by_side import run_side_by_side
from ufo_jax.experiments.workdir import (
    RESULTS,
    Busy,
    Preempted,
    json_lines,
    read_json,
    read_predictions,
)
from ufo_jax.overwriting import refresh_summary, refuse_foreign_names
from ufo_jax.paths import local_path

_FULL_SHOT = ("target_only", "stilts", "spans")
_AXES = {
    "task": "tasks",
    "method": "methods",
    "k": "ks",
    "seed": "seeds",
    "train_fraction": "fractions",
}


def load_config(path: str, overrides: Sequence[str]) -> ConfigDict:
    """`overrides` look like "model=small" or "sweep.ks=1,10". Those in `REPEATED` add up."""
    if not Path(path).is_file():
        raise InputError(f"there is no config {path}; give a file such as configs/scitail.py")
    definitions = runpy.run_path(path) if path.endswith(".py") else {}
    if "get_config" not in definitions:
        raise InputError(f"{path} has no get_config(); give a file such as configs/scitail.py")
    config = definitions["get_config"]()
    repeated: dict[str, list[str]] = {}
    for override in overrides:
        field, _, text = override.partition("=")
        field = f"sweep.{_AXES[field]}" if field in _AXES else field
        owner = config.sweep if field.startswith("sweep.") else config
        name = field.removeprefix("sweep.")
        if name not in owner:
            raise InputError(f"the config has no field {field}; see docs/experiments.md")
        try:
            if name in REPEATED:
                repeated.setdefault(name, []).append(text)
                owner[name] = tuple(repeated[name])
            elif isinstance(owner[name], tuple):
                owner[name] = tuple(_value(one) for one in text.strip("()[], ").split(","))
            else:
                owner[name] = text if isinstance(owner[name], str) else _value(text)
        except TypeError as error:
            raise InputError(
                f"cannot set {override!r}: {str(error).splitlines()[0]}. "
                "Give a value of the field's type"
            ) from error
    return config


def _value(text: str) -> object:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text).strip())
    except (ValueError, SyntaxError):
        return text.strip()


def cells(config: ConfigDict, workdir: Path) -> Iterator[tuple[ConfigDict, Path]]:
    """Each run's config and folder. A method that does not train runs once a task."""
    grid, cache = config.sweep, local_path(config.cache_dir or workdir / "activations", "cache_dir")
    for task, method in itertools.product(grid.tasks or (config.task,), grid.methods):
        points = list(itertools.product(grid.ks, grid.fractions, grid.seeds))
        for k, fraction, seed in [(1, 1.0, 0)] if method in UNFITTED else points:
            if k == -1 and method not in _FULL_SHOT:
                continue
            cell = copy.deepcopy(config)
            try:
                cell.update(task=task, method=method, k=k, train_fraction=fraction, seed=seed)
            except TypeError as error:
                raise InputError(f"the sweep has a value of the wrong type: {error}") from error
            cell.cache_dir = str(cache)
            check_config(cell)
            amount = f"k{k}" if k > 0 else f"share{fraction:g}"
            name = method if method in UNFITTED else f"{method}-{amount}-seed{seed}"
            yield cell, workdir / task / name


def run_sweep(
    config_path: str,
    workdir: str,
    *,
    overrides: Sequence[str] = (),
    shard: tuple[int, int] = (0, 1),
    side_by_side: int | None = None,
) -> str:
    """Run every `shard[1]`th cell, then write the table and plot of all that are finished.

    With `side_by_side`, so many run at once on each device. Otherwise each in turn has them all.
    """
    folder = local_path(workdir, "workdir")
    planned = list(cells(load_config(config_path, overrides), folder))
    if not planned:
        raise InputError(f"the sweep is empty; k=-1 runs only for {', '.join(_FULL_SHOT)}")
    if not any(folder.glob("*/*/config.json")):
        refuse_foreign_names(folder, ("runs.jsonl", "table.md", "plot.png"))
    mine = planned[shard[0] :: shard[1]]
    for notice in dict.fromkeys(idle_notice(cell, leave_out=_AXES) for cell, _ in mine):
        if notice:
            notices.warning("%s", notice)

    def run_cell(number: int, cell: ConfigDict, place: Path) -> None:
        cell.progress = cell.progress and not side_by_side  # Their bars would overwrite each other.
        try:
            results = run(cell, place, keep_model=False)
        except Busy:
            notices.warning("%s is running in another job; skipped it", place)
            return
        if results:
            print(f"[{number}/{len(mine)}] {place.name}: {closing_line(results)}", file=sys.stderr)

    jobs = [functools.partial(run_cell, number, *one) for number, one in enumerate(mine, 1)]
    try:
        with recommending("--set "):
            if side_by_side:
                run_side_by_side(jobs, side_by_side)
            else:
                for job in jobs:
                    job()
    except Preempted as stop:
        notices.warning("%s", stop)
        raise SystemExit(PREEMPTED) from None
    places = [place for _, place in planned if (place / RESULTS).exists()]
    finished = [read_json(place / RESULTS) for place in places]
    table = tables.render(finished)
    table += comparisons.render(zip(finished, map(read_predictions, places), strict=True))
    if len(finished) < len(planned):
        table += f"\n{len(planned) - len(finished)} of {len(planned)} runs are not finished.\n"
    if finished:
        refresh_summary(folder / "runs.jsonl", json_lines(finished).encode())
        refresh_summary(folder / "table.md", table.encode())
        refresh_summary(folder / "plot.png", plots.render(finished))
    return table
