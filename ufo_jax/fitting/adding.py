"""A fitted model's examples and some more → the task and the examples to fit it with anew."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting import examples as rules
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.supervision import json_label
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import StoredExample
from ufo_jax.tasks import Classification, Entailment, Extraction, Relation, Task, scales
from ufo_jax.tasks.base import Answer
from ufo_jax.tasks.items import as_text
from ufo_jax.tasks.labels import (
    Label,
    LabelIndex,
    is_label_set,
    is_missing,
    labels_seen,
    learn_labels,
    listing,
    sorted_labels,
)
from ufo_jax.tasks.pairs import key_of


def with_more(
    model: FittedModel, items: Any, labels: Any, keep_order: bool
) -> tuple[Task, LabelledItems, bool]:
    """The last says whether any is new. The model's own examples have places below 0."""
    if not model.examples or any(one.item is None for one in model.examples):
        raise InputError(
            "the model does not hold all its examples, which adding needs: it was saved without "
            "them, or by an earlier version; fit again, on the old and new together"
        )
    task, labels = model.task, rules.label_rows(model.task, labels)
    if isinstance(task, Classification | Relation | Entailment):
        labels = [_typed_like(task.answers(None), label) for label in labels]
        labels = list(map(task.respelt, labels)) if isinstance(task, Classification) else labels
        task = _with_new_labels(task, labels, keep_order)
    elif isinstance(task, Extraction):
        task = task.with_more_labels(labels)
    task, given = rules.prepare(task, items, labels)
    rules.report_contradictions(task, given)
    old = [
        (one.item, _answer(task, one), n - len(model.examples))
        for n, one in enumerate(model.examples)
    ]
    keys = [key_of(task, item) for item, _, _ in old]
    answers = {key: label for key, (_, label, _) in zip(keys, old, strict=True)}
    last = {key_of(task, item): index for index, item in enumerate(given.items)}
    corrected = {
        key: index
        for key, index in last.items()
        if key in answers and not rules.same_answer(task, answers[key], given.labels[index])
    }
    fresh = given.take(sorted(index for key, index in last.items() if key not in answers))
    if repeated := len(given.items) - len(fresh.items) - len(corrected):
        notices.warning("%d of these examples are there already; each counts once", repeated)
    if corrected:
        notices.warning("%d of the model's examples take the label given now", len(corrected))
    rows = [one for one, key in zip(old, keys, strict=True) if key not in corrected]
    for more in (given.take(corrected.values()), fresh):
        rows += zip(*more, strict=True)
    examples = LabelledItems(*map(list, zip(*rows, strict=True)))
    task = _without_emptied(task, list(answers.values()), examples.labels)
    return task, examples, bool(corrected or fresh.items)


def _answer(task: Task, example: StoredExample) -> Answer:
    """A user's task may have answers, such as an Enum's, of which only the name was kept."""
    own = (one for one in task.answers(example.item) if json_label(one) == example.label)
    return task.resolve(example.item, next(own, example.label))


def _typed_like(known: Sequence[Label], label: Any) -> Any:
    """A file cannot say whether 4 is a number, or 1 is True."""
    if is_label_set(label):
        return [_typed_like(known, one) for one in label]
    types, text = set(map(type, known)), as_text(label)
    if is_missing(label) or len(types) > 1:
        return label
    if types == {bool}:
        return {"0": False, "1": True}.get(text, label)
    if types == {int}:
        return int(text) if text.removeprefix("-").isdecimal() and str(int(text)) == text else label
    return text if types == {str} and isinstance(label, int | float) else label


def _with_new_labels(
    task: Classification | Relation | Entailment, labels: list[Any], keep_order: bool
) -> Task:
    old = every = tuple(task.labels or task.answers(None))
    known, seen = LabelIndex(old), labels_seen(labels, multi_label=task.multi_label, known=old)
    for _, label in seen:
        if known.find(label) is None:
            known = LabelIndex(every := (*every, label))
    if every == old:
        return task
    new = every[len(old) :]
    together = [*old * 3, *new]  # Three times, so that the old spellings stay.
    if isinstance(task, Entailment) and not task.needs_examples():
        # "entails" may be another spelling, and "neutral" a third class: decide as a fit would.
        return dataclasses.replace(task, labels=None).with_labels(together)
    notices.warning("new to the model: %s", listing(new))
    learn_labels(None, list(enumerate(together)))  # It names likely typos.
    if isinstance(task, Classification) and task.ordinal:
        try:
            every = scales.in_order(every)
        except InputError as error:
            raise InputError(f"{error}, in a new fit on the old and new examples") from None
    elif old == sorted_labels(old) and not keep_order:  # As a new fit would have them.
        every = sorted_labels(every)
    return dataclasses.replace(task, labels=every)


def _without_emptied(task: Task, before: Sequence[Answer], after: Sequence[Answer]) -> Task:
    """A class whose last example was corrected goes, as it would from a new fit."""
    if not isinstance(task, Classification) or task.multi_label:
        return task
    if task.descriptions or task.ordinal:  # The user has said what the labels are.
        return task
    emptied = set(before) - set(after)
    kept = [label for label in task.answers() if label not in emptied]
    if not emptied or len(kept) < 2:
        return task
    notices.warning(
        "no example of %s is left, so the model drops it", listing(sorted_labels(emptied))
    )
    return dataclasses.replace(task, labels=kept)
