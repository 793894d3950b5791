"""A linear head on mean token states, solved from the examples.

An NLI model's first token has collapsed onto MNLI's three classes, so a head on it adds nothing
to the logits. The mean state a few layers down still tells domains and tasks apart.

Axes: P pairs of one item, A its answers, T taps, D model width, F = 2 T D.
"""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from ufo_jax.inference.features import Features
from ufo_jax.inference.standardizer import Standardizer
from ufo_jax.inference.terms.base import Reads, rows_by_name
from ufo_jax.tasks.base import ENTAILMENT, Task

PROBE, PAIR_PROBE = "probe", "pair_probe"


@dataclasses.dataclass(frozen=True, eq=False)
class Probe:
    """One linear function or two, each of which ends in a bias.

    All answers share one, on the pairs that support each. Where all items have the same answers,
    each has another of its own, on the item's link or, without one, the mean of its pairs.
    """

    kind: ClassVar[str] = PROBE

    pair_scaling: np.ndarray  # [2, T, 2, D], a `Standardizer`
    shared: np.ndarray | None  # [F + 1]
    own: np.ndarray | None  # [A, F + 1]; zero for a class with no example
    answers: Sequence[str] = ()  # Whose rows those are
    link_scaling: np.ndarray | None = None

    @property
    def reads(self) -> Reads:
        return ("pairs",) if self.link_scaling is None else ("pairs", "link")

    def logits(self, task: Task, batch: Sequence[Features]) -> Iterator[np.ndarray]:
        for features in batch:
            logits = np.zeros(len(features.answers), np.float32)
            if self.shared is not None:
                of_pairs = pair_inputs(features, self.pair_scaling) @ self.shared[:-1]
                logits += supporting_pairs(task, features) @ (of_pairs + self.shared[-1])
            if self.own is not None:
                own = rows_by_name(self.own, self.answers, features.answers)
                whole = item_input(features, self.pair_scaling, self.link_scaling)
                logits += own[:, :-1] @ whole + own[:, -1]
                # Other labels' thresholds say nothing of an untaught one.
                logits *= own.any(1) if task.multi_label and self.answers else 1
            yield logits


def supporting_pairs(task: Task, features: Features) -> np.ndarray:
    """[A, P]: 1 for each scored pair that is entailed if the answer is right."""
    support = np.zeros((len(features.answers), len(features.scores)), np.float32)
    for row, answer in zip(support, features.answers, strict=True):
        # A user's task need not have targets for an answer that no example has.
        with contextlib.suppress(Exception):
            targets = task.targets(features.item, [answer] if task.multi_label else answer)
            row[:] = [targets[n] == ENTAILMENT for n in features.asked]
    return support


def pair_inputs(features: Features, scaling: np.ndarray) -> np.ndarray:
    """[P, F]."""
    means = np.array([score.means for score in features.scores])
    return np.asarray(Standardizer(*scaling)(means).reshape(len(means), -1))


def item_input(
    features: Features, pair_scaling: np.ndarray, link_scaling: np.ndarray | None
) -> np.ndarray:
    """[F], of the item's link or, without one, of the mean of its pairs."""
    if link_scaling is None or not features.link:
        mean = np.mean([score.means for score in features.scores], 0)
        return np.asarray(Standardizer(*pair_scaling)(mean).ravel())
    vector = Standardizer(*link_scaling)(features.link.means)
    # A link is paired with itself, so a tap's two means are alike. Turning one of them over lets
    # the weights tell "A owns B" from "B owns A", and still share what both have.
    vector[:, 1] *= -1 if features.link.backwards else 1
    return np.asarray(vector.ravel())
