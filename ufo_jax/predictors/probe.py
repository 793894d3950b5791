"""A linear head on mean token states, added to the task's scores and solved from the examples.

An NLI model's first token has collapsed onto MNLI's three classes, so a head on it adds nothing
to the logits. The mean state a few layers down still tells domains and tasks apart.

Axes: P pairs of one item, A its answers, T taps, D model width, F = 2 T D.
"""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.models.features import Standard
from ufo_jax.tasks.base import ENTAILMENT, Item, Task


class SeenLink(NamedTuple):
    """What the model made of the words from a relation's head to its tail."""

    means: np.ndarray  # [T, 2, D]
    backwards: bool


class Seen(NamedTuple):
    """What the model made of one item."""

    scores: np.ndarray  # [A], the task's
    means: np.ndarray  # [P, T, 2, D]
    support: np.ndarray  # [A, P], from `supporting_pairs`
    answers: Sequence[str] = ()  # Their names
    link: SeenLink | None = None


class Probe(NamedTuple):
    """An answer's logit is `scale` × its score, plus two linear terms that end in a bias.

    All answers share one, on the pairs that support each. Where all items have the same answers,
    each has another of its own, on the item's link or, without one, the mean of its pairs.
    """

    scale: np.ndarray  # []
    centre: np.ndarray  # [T, 2, D]
    spread: np.ndarray  # [T, 2, D]
    shared: np.ndarray  # [F + 1]
    own: np.ndarray  # [A, F + 1]; zero for a class with no example; one row if none has its own
    answers: Sequence[str] = ()  # Whose rows those are
    link: Standard | None = None  # Of the examples' links, if it reads them

    def terms(self, seen: Seen, multi_label: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """What the model says and what the examples add, both [A]."""
        by_answer, whole = features_of(Standard(self.centre, self.spread), self.link, seen)
        own = self._own_rows(seen.answers)
        added = by_answer @ self.shared + own @ whole
        if multi_label and self.answers:  # Other labels' thresholds say nothing of an untaught one.
            added *= own.any(1)
        return self.scale * seen.scores, added

    def _own_rows(self, answers: Sequence[str]) -> np.ndarray:
        """By name, since a user's task may come back from a save with its answers changed."""
        if not self.answers or list(answers) == list(self.answers):
            return self.own
        rows = dict(zip(self.answers, self.own, strict=True))
        if len(answers) == len(self.own) and rows.keys().isdisjoint(answers):
            return self.own  # They are objects without a lasting name.
        return np.array([rows.get(answer, 0 * self.shared) for answer in answers])


def supporting_pairs(task: Task, item: Item, pairs: int) -> np.ndarray:
    """[A, P]: 1 for each pair that is entailed if the answer is right."""
    support = np.zeros((len(answers := task.answers(item)), pairs), np.float32)
    for row, answer in zip(support, answers, strict=True):
        # A user's task need not have targets for an answer that no example has.
        with contextlib.suppress(Exception):
            targets = task.targets(item, [answer] if task.multi_label else answer)
            row[:] = [target == ENTAILMENT for target in targets]
    return support


def features_of(
    standard: Standard, of_links: Standard | None, seen: Seen
) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's [A, F + 1], and the whole item's [F + 1]."""
    vectors = standard(np.concatenate([seen.means, seen.means.mean(0, keepdims=True)]))
    if of_links and seen.link:
        vectors[-1] = of_links(seen.link.means)
        # A link is paired with itself, so a tap's two means are alike. Turning one of them over
        # lets the weights tell "A owns B" from "B owns A", and still share what both have.
        vectors[-1, :, 1] *= -1 if seen.link.backwards else 1
    vectors = np.pad(vectors.reshape(len(vectors), -1), ((0, 0), (0, 1)), constant_values=1)
    return seen.support @ vectors[:-1], vectors[-1]
