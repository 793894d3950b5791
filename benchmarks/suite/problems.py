"""One task's folder: its settings, its pool of training rows, its draws and its splits."""

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import numpy as np

from ufo_jax.tasks import Task
from ufo_jax.tasks.registry import KINDS

Rows = tuple[list[Any], list[Any]]  # Items, and their labels


@dataclasses.dataclass(frozen=True)
class Problem:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @functools.cached_property
    def settings(self) -> dict[str, Any]:
        return json.loads((self.folder / "task.json").read_bytes())

    @property
    def task(self) -> Task:
        fields = {key: one for key, one in self.settings.items() if key not in ("kind", "model")}
        return KINDS[self.settings["kind"]](**fields)

    def rows(self, split: str) -> Rows:
        lines = (self.folder / f"{split}.jsonl").read_bytes().splitlines()
        items = [json.loads(line) for line in lines]
        role = "spans" if self.settings["kind"] == "extraction" else "label"
        return items, [item.pop(role, None) for item in items]

    def examples(self, k: int, draw: int) -> Rows:
        """A `k` that the draws lack is so many rows of the pool in all, and -1 is all of it."""
        draws, (items, labels) = (
            json.loads((self.folder / "draws.json").read_bytes()),
            self.rows("pool"),
        )
        at_random = np.random.default_rng(draw).permutation(len(items))[: None if k == -1 else k]
        chosen = draws[str(k)][draw] if str(k) in draws else at_random
        return [items[n] for n in chosen], [labels[n] for n in chosen]


def text_of(item: dict[str, str]) -> str:
    """A classification's text after any other columns, for a peer that reads one text."""
    return ": ".join([*(item[column] for column in item if column != "text"), item["text"]])


def problems(suite: Path, names: list[str] | None = None) -> list[Problem]:
    """Without `names`, all but those of extraction, which is scored by spans."""
    if names:
        return [Problem(suite / name) for name in names]
    found = [Problem(file.parent) for file in sorted(suite.glob("*/task.json"))]
    return [one for one in found if one.settings["kind"] != "extraction"]
