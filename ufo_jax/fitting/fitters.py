"""What a term's fitter is: features and labels in, and the term with its held-out logits out.

Axes: N examples, A the most answers that one has.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from ufo_jax.inference.terms.base import Term
from ufo_jax.tasks.base import Task

Input = TypeVar("Input", contravariant=True)
FOLDS = 8
# With more classes, nothing is solved for each but its prototype, which then has enough to go by.
MOST_PROBED_CLASSES = 20


class Labels(NamedTuple):
    """The examples' right answers. `fixed` says that all items have the same answers."""

    right: np.ndarray  # [N, A], from 0 to 1
    offered: np.ndarray  # [N, A]; false past an item's last answer
    folds: np.ndarray  # [N]
    multi_label: bool = False
    fixed: bool = True

    def take(self, rows: np.ndarray | Sequence[int]) -> Self:
        return self._replace(
            right=self.right[rows], offered=self.offered[rows], folds=self.folds[rows]
        )

    @property
    def taught(self) -> np.ndarray:
        """[A]: the answers of which the examples tell. Having none says nothing against one."""
        return np.asarray(self.right.any(0) | (not self.fixed))

    def padded(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        """An array [answers, ...] for each example → [N, A, ...], filled up with zeros."""
        full = np.zeros((*self.offered.shape, *np.shape(rows[0])[1:]), np.float32)
        full[self.offered] = np.concatenate(rows)
        return full


class Prior(NamedTuple):
    """The Gaussian belief about a term's weight, on which few examples fall back."""

    mean: float
    spread: float
    least: float = -np.inf  # By chance, a term learnt from the examples could earn less than 0.


class FittedTerm(NamedTuple):
    term: Term
    held_out: np.ndarray  # [N, A], each example's logits by the term as fitted without its fold
    prior: Prior


class Fitter(Protocol[Input]):
    """It knows no encoder, file or config. It gives None where its term has nothing to read."""

    def __call__(self, task: Task, features: Input, labels: Labels, /) -> FittedTerm | None: ...


def fit_terms(
    fitters: Mapping[str, Fitter[Input]], task: Task, features: Input, labels: Labels
) -> dict[str, FittedTerm]:
    """Those of `fitters` that the task has."""
    names = [name for name in fitters if name in task.term_names()]
    fitted = {name: fitters[name](task, features, labels) for name in names}
    return {name: term for name, term in fitted.items() if term}
