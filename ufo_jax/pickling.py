"""A solver as plain data, for `pickle` and `deepcopy`. A saved model never holds one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import jax

from ufo_jax import saving
from ufo_jax.fitting.review import Review
from ufo_jax.fitting.solver import Solver
from ufo_jax.predictors.base import Predictor, Remembered, Saved
from ufo_jax.tasks import Task


class Dormant(NamedTuple):
    """Like a saved model, it names its base models and does not hold them.

    It wakes at first use, since an error while unpickling would hang a pool of workers.
    """

    task: Task
    kind: type[Predictor]
    saved: Saved
    memory: Sequence[Remembered]
    review: Review | None

    @classmethod
    def of(cls, solver: Solver) -> Self:
        fields, arrays = solver.predictor.saved()
        saved = Saved(fields, jax.device_get(arrays))
        return cls(solver.task, type(solver.predictor), saved, solver.memory, solver.review)

    def wake(self, precision: str) -> Solver:
        opener = saving.opener(None, precision)
        predictor = self.kind.restore(self.task, self.saved, opener)
        return Solver(self.task, predictor, self.memory, review=self.review)
