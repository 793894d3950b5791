"""A model as plain data, for `pickle` and `deepcopy`. A saved model never holds one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from ufo_jax.inference.encoder import Json
from ufo_jax.inference.records import Review, StoredExample
from ufo_jax.store.questions import Model
from ufo_jax.store.tree import Opens, from_tree, to_tree
from ufo_jax.tasks import Task


class Pickled(NamedTuple):
    """Like a saved model, it names its base models and does not hold them.

    It is opened at first use, since an error while unpickling would hang a pool of workers.
    """

    task: Task
    tree: Json
    examples: Sequence[StoredExample]
    review: Review | None
    fitted: bool

    @classmethod
    def of(cls, model: Model) -> Self:
        return cls(model.task, to_tree(model), model.examples, model.review, model.fitted)

    def open(self, opener: Opens) -> Model:
        return from_tree(self.task, self.tree, self.examples, opener)
