"""The labels as scikit-learn expects them: sorted, and sometimes numbered."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.tasks import Entailment, Task
from ufo_jax.tasks.base import Answer
from ufo_jax.tasks.labels import LabelIndex, listing, sorted_labels


def sorted_columns(classes: Sequence[Answer]) -> list[int]:
    """The places of the task's answers, in sorted order."""
    with contextlib.suppress(TypeError):  # A user's task may have answers with no order.
        places = {label: place for place, label in enumerate(classes)}
        if len(places) == len(classes):
            return [places[label] for label in sorted_labels(classes)]
    return list(range(len(classes)))


def as_array(classes: Sequence[Answer]) -> np.ndarray:
    alike = len({type(label) for label in classes}) == 1 and np.isscalar(classes[0])
    return np.array(classes) if alike else np.fromiter(classes, object)


def named_again(task: Task, y: Any) -> list[Answer] | None:
    """The declared labels, where `y` holds their places in sorted order instead.

    `cross_val_predict` and soft voting number the labels so before they fit a clone.
    """
    if task.multi_label or not (isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind == "i"):
        return None
    numbers, declared = set(y.tolist()), task.fixed_answers()
    if declared is None or (isinstance(task, Entailment) and task.labels is None):
        if numbers == set(range(len(numbers))) and hasattr(task, "labels"):
            notices.warning(
                "if cross_val_predict has replaced the labels with these numbers, declare them on "
                "the task, with labels=[...], so that their wording counts"
            )
        return None
    known = LabelIndex(declared)
    if all(known.find(number) is not None for number in numbers):
        return None
    names = [declared[place] for place in sorted_columns(declared)]
    if numbers != set(range(len(names))):
        raise InputError(
            f"the labels are numbers that do not match {listing(names)}; give the labels. For "
            "cross_val_predict, declare only the labels in y, and use stratified folds"
        )
    notices.warning("the labels are numbers from 0; read them as %s", listing(names))
    return [names[number] for number in y.tolist()]
