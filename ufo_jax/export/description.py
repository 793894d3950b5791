"""A task and its predictor → the settings and arrays that the exported `predict.py` reads."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.fitting.solver import Solver
from ufo_jax.predictors import blend
from ufo_jax.predictors.base import Json
from ufo_jax.predictors.entailment import EntailmentPredictor
from ufo_jax.predictors.probe import supporting_pairs
from ufo_jax.predictors.text_prototypes import PrototypePredictor
from ufo_jax.tasks import Classification, Entailment, Task
from ufo_jax.tasks.base import task_name
from ufo_jax.tasks.items import plain

_MARK = "\ue000"  # A private-use character, which stands around a field's name in a hypothesis.


class Description(NamedTuple):
    settings: Json
    arrays: dict[str, np.ndarray]


def describe(solver: Solver, columns: Mapping[str, str]) -> Description:
    """`columns` are the `--column` flags that the model was fitted with."""
    task, predictor = solver.task, solver.predictor
    found = Description(_task_settings(task), {})
    found.settings["fields"] = {
        name: ([[columns[name]], columns[name].split(",")] if name in columns else []) + [[name]]
        for name in fields_of(task)
    }
    if type(predictor) is EntailmentPredictor:
        _add_entailment(found, task, predictor)
    elif type(predictor) is PrototypePredictor:
        _add_prototypes(found, predictor)
    elif type(predictor) is blend.BlendPredictor:
        _add_prototypes(found, predictor.prototypes)
        found.arrays["worded"] = predictor.worded
        found.settings["scale"] = predictor.entailment.scale
        found.settings["blend"] = predictor.weights._asdict() | {
            "shortlist": predictor.most_pairs,
            "reach": predictor.reach,
            "unlisted": blend._UNLISTED_LOG_ODDS,
            "unbounded": list(predictor.unbounded),
        }
    else:
        raise InputError(f"export cannot carry the predictor {predictor.name}; serve it in Python")
    return found


def fields_of(task: Task) -> list[str]:
    if isinstance(task, Classification):
        return list(dict.fromkeys(["text", *task.columns]))
    return ["premise", "hypothesis"]


def _task_settings(task: Task) -> Json:
    if type(task) is Entailment:
        own: Json = {"symmetric": task.symmetric, "by_examples_alone": task.needs_examples()}
    elif type(task) is Classification:
        marked = task.pairs({name: f"{_MARK}{name}{_MARK}" for name in fields_of(task)})
        own = {"hypotheses": [pair.hypothesis.split(_MARK) for pair in marked]}
        own |= {"values": task.values} if task.ordinal else {}
    else:
        raise InputError(
            f"export cannot carry the task {task_name(task)}, which makes its pairs with Python "
            "code; it carries Entailment and Classification. Serve this model with ufo_jax.load"
        )
    return {"labels": list(map(plain, task.answers())), "multi_label": task.multi_label, **own}


def _add_entailment(found: Description, task: Task, predictor: EntailmentPredictor) -> None:
    probe = predictor.probe
    found.settings["scale"] = float(probe.scale if probe else predictor.scale)
    if probe is None:
        return
    item = dict.fromkeys(fields_of(task), "any")
    support = supporting_pairs(task, item, len(task.pairs(item)))
    own = probe._own_rows(list(map(str, task.answers(item))))
    if task.multi_label and probe.answers:  # An untaught label gets nothing from the others.
        support *= own.any(1, keepdims=True)
    arrays = {"centre": probe.centre, "spread": probe.spread, "shared": probe.shared}
    for name, array in (arrays | {"support": support, "own": own}).items():
        found.arrays[f"probe.{name}"] = array


def _add_prototypes(found: Description, predictor: PrototypePredictor) -> None:
    found.settings["scaling"] = predictor.scaling._asdict()
    found.arrays.update(predictor.prototypes._asdict(), log_prior=np.asarray(predictor.log_prior))
    found.arrays.update({f"dense.{name}": one for name, one in predictor.encoder.dense.items()})
