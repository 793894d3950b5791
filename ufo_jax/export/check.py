"""An exported folder's answers against those of the model that it came from."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ufo_jax.data.source import load_source
from ufo_jax.errors import InputError
from ufo_jax.export.description import fields_of
from ufo_jax.export.predict import Model
from ufo_jax.fitting.solver import Solver
from ufo_jax.predictors.base import Json, Judgement

_ITEMS = 8  # Of the model's own examples, and as many of the built-in pairs.
_MOST_PAIRS = 96  # With many labels and no shortlist, fewer items are asked.
FLOAT32_LIMIT = 1e-4  # For any score.
INT8_LIMIT = 0.05  # For the mean, over the items, of the score that moves most.


class Agreement(NamedTuple):
    """How far the exported scores lie from the model's own in float32."""

    items: int
    largest: float
    mean: float


def check(solver: Solver, folder: Path, precision: str) -> Agreement:
    items = _items(solver)
    compared = zip(Model(folder).predict(items), solver.judge(items), strict=True)
    gaps = [
        np.abs(solver.probabilities(own) - list(exported["scores"].values())).max()
        for exported, own in compared
        if exported["scores"] and isinstance(own, Judgement)
    ]
    if not gaps:
        raise InputError(
            "the export cannot be checked, as even a short text does not fit beside its "
            "hypotheses; fit the model with a higher max_length (--max-length)"
        )
    found = Agreement(len(gaps), float(np.max(gaps)), float(np.mean(gaps)))
    if precision == "int8" and not found.mean <= INT8_LIMIT:
        raise InputError(
            f"in int8 this model's scores move by {found.mean:.2f} on average, so nothing was "
            "exported; export it in float32"
        )
    if precision != "int8" and not found.largest <= FLOAT32_LIMIT:
        raise InputError(
            f"the exported scores differ from the model's by up to {found.largest:.1g}, so nothing "
            "was exported; serve this model with ufo_jax.load"
        )
    return found


def _items(solver: Solver) -> list[Json]:
    own = solver.memory[:: 1 + len(solver.memory) // _ITEMS]
    pairs = [("Yes.", "No."), *(pair[:2] for pair in [*own, *load_source("builtin")[0][:_ITEMS]])]
    filler = dict.fromkeys(fields_of(solver.task), "this")
    items = [filler | {"text": one, "premise": one, "hypothesis": other} for one, other in pairs]
    each = len(solver.task.pairs(items[0])[: solver.predictor.most_pairs])
    return items[: max(2, _MOST_PAIRS // each)]
