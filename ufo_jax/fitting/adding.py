"""A fitted model's examples and some more → the task and the examples to fit it with anew."""

import dataclasses
from typing import Any

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting import examples as rules
from ufo_jax.fitting.examples import Examples
from ufo_jax.fitting.solver import Solver
from ufo_jax.tasks import Classification, Entailment, Relation, Task, scales
from ufo_jax.tasks.labels import LabelIndex, labels_seen, listing, sorted_labels


def with_more(solver: Solver, items: Any, labels: Any, seed: int) -> tuple[Task, Examples | None]:
    """No examples means that nothing is new. The model's own have places below 0."""
    if not solver.memory or any(one.item is None for one in solver.memory):
        raise InputError(
            "the model does not hold all its examples, which adding needs: it was saved without "
            "them, by an earlier version, or with too many; fit again, on the old and new together"
        )
    task = _with_new_labels(solver.task, rules.as_rows(labels, "labels"))
    task, given = rules.prepare(task, items, labels)
    old = [(one.item, task.resolve(one.item, one.label)) for one in solver.memory]
    keys = [rules.key_of(task, item) for item, _ in old]
    answers = {key: label for key, (_, label) in zip(keys, old, strict=True)}
    fresh = {}
    for index, (item, label) in enumerate(zip(given.items, given.labels, strict=True)):
        key = rules.key_of(task, item)
        if key not in answers or not rules.same_answer(task, answers[key], label):
            fresh[index] = key
    if repeated := len(given.items) - len(fresh):
        notices.warning("the model has %d of these examples already; each counts once", repeated)
    if not fresh:
        return task, None
    new = given.take(fresh)
    rules.report_contradictions(task, new)
    new = rules.draw(task, new, None, seed)
    replaced = {rules.key_of(task, item) for item in new.items} & answers.keys()
    if replaced:
        notices.warning("%d of the model's examples take the label given now", len(replaced))
    places = {key: place - len(answers) for place, key in enumerate(answers)}
    kept = [(*one, places[key]) for one, key in zip(old, keys, strict=True) if key not in replaced]
    return task, Examples(*map(list, zip(*kept, *zip(*new, strict=True), strict=True)))


def _with_new_labels(task: Task, labels: list[Any]) -> Task:
    if not isinstance(task, Classification | Relation | Entailment):
        return task
    if isinstance(task, Entailment) and not task.needs_examples():  # Its classes are closed.
        return task
    old = every = tuple(task.labels or ())
    known = LabelIndex(old)
    for _, label in labels_seen(labels, multi_label=task.multi_label):
        if known.find(label) is None:
            known = LabelIndex(every := (*every, label))
    if every == old:
        return task
    notices.warning("new to the model: %s", listing(every[len(old) :]))
    if isinstance(task, Classification) and task.ordinal:
        every = scales.in_order(every)
    elif old == sorted_labels(old):  # As a fit finds them, and as scikit-learn needs them.
        every = sorted_labels(every)
    return dataclasses.replace(task, labels=every)
