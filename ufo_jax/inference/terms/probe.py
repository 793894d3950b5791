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
from ufo_jax.inference.terms.base import Reads
from ufo_jax.tasks.base import ENTAILMENT, Task

PROBE = "probe"


@dataclasses.dataclass(frozen=True, eq=False)
class Probe:
    """Two linear functions, each of which ends in a bias.

    All answers share one, on the pairs that support each. Where all items have the same answers,
    each has another of its own, on the item's link or, without one, the mean of its pairs.
    """

    kind: ClassVar[str] = PROBE

    pair_scaling: np.ndarray  # [2, T, 2, D], a `Standardizer`
    shared: np.ndarray  # [F + 1]
    own: np.ndarray  # [A, F + 1]; zero for a class with no example; one row if none has its own
    answers: Sequence[str] = ()  # Whose rows those are
    link_scaling: np.ndarray | None = None

    @property
    def reads(self) -> Reads:
        return ("pairs",) if self.link_scaling is None else ("pairs", "link")

    def logits(self, task: Task, batch: Sequence[Features]) -> Iterator[np.ndarray]:
        for features in batch:
            by_answer, whole = probe_inputs(task, features, self.pair_scaling, self.link_scaling)
            own = self._own_rows(list(map(str, features.answers)))
            logits = by_answer @ self.shared + own @ whole
            # Other labels' thresholds say nothing of an untaught one.
            yield logits * own.any(1) if task.multi_label and self.answers else logits

    def _own_rows(self, answers: list[str]) -> np.ndarray:
        """By name, since a user's task may come back from a save with its answers changed."""
        if not self.answers or answers == list(self.answers):
            return self.own
        rows = dict(zip(self.answers, self.own, strict=True))
        if len(answers) == len(self.own) and rows.keys().isdisjoint(answers):
            return self.own  # They are objects without a lasting name.
        return np.array([rows.get(answer, 0 * self.shared) for answer in answers])


def supporting_pairs(task: Task, features: Features) -> np.ndarray:
    """[A, P]: 1 for each scored pair that is entailed if the answer is right."""
    support = np.zeros((len(features.answers), len(features.scores)), np.float32)
    for row, answer in zip(support, features.answers, strict=True):
        # A user's task need not have targets for an answer that no example has.
        with contextlib.suppress(Exception):
            targets = task.targets(features.item, [answer] if task.multi_label else answer)
            row[:] = [targets[n] == ENTAILMENT for n in features.asked]
    return support


def probe_inputs(
    task: Task, features: Features, pair_scaling: np.ndarray, link_scaling: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's [A, F + 1], and the whole item's [F + 1]."""
    means = np.array([score.means for score in features.scores])
    vectors = Standardizer(*pair_scaling)(np.concatenate([means, means.mean(0, keepdims=True)]))
    if link_scaling is not None and features.link:
        vectors[-1] = Standardizer(*link_scaling)(features.link.means)
        # A link is paired with itself, so a tap's two means are alike. Turning one of them over
        # lets the weights tell "A owns B" from "B owns A", and still share what both have.
        vectors[-1, :, 1] *= -1 if features.link.backwards else 1
    vectors = np.pad(vectors.reshape(len(vectors), -1), ((0, 0), (0, 1)), constant_values=1)
    return supporting_pairs(task, features) @ vectors[:-1], vectors[-1]
