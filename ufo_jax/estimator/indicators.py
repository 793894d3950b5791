"""Several labels a text, given as a matrix with a column of 0 and 1 for each label."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from ufo_jax.errors import InputError, ItemError
from ufo_jax.tasks import Classification, Task
from ufo_jax.tasks.base import Answer
from ufo_jax.tasks.items import is_absent, plain
from ufo_jax.tasks.labels import LabelIndex, listing


class Indicators(NamedTuple):
    names: list[Answer]  # One for each column
    labels: list[list[Answer]]  # Each example's

    def declared_on(self, task: Task) -> Task:
        """The task to fit. Its answers are the columns, so that predictions line up with them."""
        answers = task.fixed_answers()
        if answers is None and isinstance(task, Classification):
            return dataclasses.replace(task, labels=self.names)
        if answers and list(map(LabelIndex(answers).find, self.names)) != [*range(len(answers))]:
            raise InputError(
                f"the columns of the labels are {listing(self.names)}, but the task's labels are "
                f"{listing(answers)}; give those columns, in that order"
            )
        return task


def read_indicators(task: Task, labels: Any) -> Indicators | None:
    """None unless `labels` is an array, a sparse matrix or a data frame of that kind.

    A data frame names its columns. Otherwise they are the task's labels, or else 0, 1, 2…
    """
    shape: tuple[int, ...] = getattr(labels, "shape", ())
    answers = task.fixed_answers()
    if task.labels_by_name:
        return None
    if len(shape) != 2 or (shape[1] == 1 and len(answers or ()) != 1):
        return None
    is_array = isinstance(labels, np.ndarray)
    if is_array and not task.multi_label:
        return None  # The task says what it makes of a row.
    cells = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
    if cells.dtype == object:  # pandas' NA cannot be compared.
        cells = np.frompyfunc(lambda cell: np.nan if is_absent(cell) else cell, 1, 1)(cells)
    faults = np.argwhere((cells != 0) & (cells != 1))
    if len(faults) and is_array and (cells.dtype.kind != "f" or (cells > 1).any()):
        return None  # Each row lists its labels.
    if not task.multi_label:
        raise InputError(
            f"the labels have {shape[1]} columns; give one label for each example, or classify "
            "with multi_label=True"
        )
    names = [plain(name) for name in getattr(labels, "columns", range(shape[1]))]
    if answers and names == list(range(shape[1])):
        if len(answers) != shape[1]:
            raise InputError(
                f"the labels have {shape[1]} columns, but the task has {len(answers)} labels; give "
                f"a column for each of {listing(answers)}"
            )
        names = answers
    for row, column in faults[:1].tolist():
        cell = plain(cells[row, column])
        raise ItemError(row, f"the column {names[column]!r} holds {cell!r}; give 0 or 1")
    return Indicators(names, [[names[n] for n in np.flatnonzero(row)] for row in cells])
