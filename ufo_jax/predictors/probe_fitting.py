"""Examples → a probe. `evidence.py` has the rule; this lays the features out for it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import notices
from ufo_jax.models.features import Standard
from ufo_jax.predictors.base import Lesson
from ufo_jax.predictors.evidence import Rows, weigh
from ufo_jax.predictors.probe import Probe, Seen, features_of
from ufo_jax.tasks.base import Task

# The time grows with the cube of the rows, one for each answer of each example.
MOST_ROWS = 4000


class _Design:
    """The examples' features, and the covariance that a Gaussian prior on the weights gives."""

    def __init__(
        self, examples: Sequence[Seen], right: Sequence[np.ndarray], classes: bool, own: bool
    ) -> None:
        self.standard = Standard.of(np.concatenate([seen.means for seen in examples]))
        links = [seen.link.means for seen in examples if seen.link and own]
        self.of_links = Standard.of(np.array(links)) if links else None
        # That a class has no example says nothing against it, so it takes no part.
        self.taught = taught = np.any(right, 0) if classes else slice(None)
        features = [features_of(self.standard, self.of_links, seen) for seen in examples]
        self.by_answer = np.concatenate([one[taught] for one, _ in features])
        self.whole = np.array([one for _, one in features])
        self.scores = np.concatenate([seen.scores[taught] for seen in examples])
        self.right = [one[taught] for one in right]
        # The gap between two answers has the same prior whichever terms make it up. With one pair
        # an item, the shared term would only repeat a class's own.
        self.own_share = 0.5 * own
        self.shared_share = 0.0 if own and len(examples[0].means) == 1 else 1 - self.own_share

    def rows(self, multi_label: bool) -> Rows:
        right = np.concatenate([one / (1 if multi_label else one.sum()) for one in self.right])
        sizes = np.array([len(one) for one in self.right])
        rows = Rows(self.scores, right, sizes, *map(self._covariance, (np.s_[:-1], np.s_[-1:])))
        return rows.each_against_nothing() if multi_label else rows

    def _covariance(self, columns: slice) -> np.ndarray:
        shared, own = (x[:, columns].astype(float) for x in (self.by_answer, self.whole))
        within_class = np.kron(own @ own.T, np.eye(len(self.right[0]))) if self.own_share else 0
        return self.shared_share * (shared @ shared.T) + self.own_share * within_class


def solve(
    unseen: Sequence[Seen],
    right: Sequence[np.ndarray],
    trained: Sequence[Seen] | None = None,
    *,
    classes: bool,
    multi_label: bool,
    every_class: bool = True,
) -> Probe:
    """The probe that the examples imply.

    Args:
        unseen: the examples as the zero-shot model sees them.
        right: each example's right answers.
        trained: the examples as a model that was fine-tuned on them does. The probe is then its.
        classes: whether all items have the same answers.
        multi_label: whether each answer stands or falls alone.
        every_class: False if some class's examples were all left out. It would fall behind the
            others, so then none has a term of its own.
    """
    has_own = classes and every_class
    design = before = _Design(unseen, right, classes, has_own)
    if trained:
        design = _Design(trained, right, classes, has_own)
    scale, *duals = weigh(before.rows(multi_label), design.rows(multi_label) if trained else None)
    on_features, on_bias = (dual[:: 1 + multi_label] for dual in duals)

    def weights(vectors: np.ndarray) -> np.ndarray:
        on_vectors, on_ones = (dual.reshape(len(vectors), -1).T for dual in (on_features, on_bias))
        return np.hstack([on_vectors @ vectors[:, :-1], on_ones @ vectors[:, -1:]], dtype="f4")

    shared = design.shared_share * weights(design.by_answer)[0]
    own = np.zeros((len(right[0]) if has_own else 1, len(shared)), np.float32)
    if has_own:
        own[design.taught] = design.own_share * weights(design.whole)
    answers = unseen[0].answers if has_own else ()
    return Probe(np.array(scale), *design.standard, shared, own, answers, design.of_links)


def answers_taught(lessons: Sequence[Lesson]) -> set[int]:
    return {int(answer) for lesson in lessons for answer in np.flatnonzero(lesson.right)}


def within_reach(task: Task, lessons: Sequence[Lesson], seed: int) -> list[Lesson]:
    """As many as can be solved for, drawn from each right answer in turn."""
    if not answers_taught(lessons):
        return []
    # A user's task may train on a label that is none of its answers.
    usable = [lesson for lesson in lessons if task.multi_label or lesson.right.any()]
    turns: Counter[int] = Counter()
    turn = {}
    for index in np.random.default_rng(seed).permutation(len(usable)):
        answer = int(usable[index].right.argmax())
        turn[index] = turns[answer] = turns[answer] + 1
    order = sorted(turn, key=turn.__getitem__)
    rows = np.cumsum([len(usable[index].right) * (1 + task.multi_label) for index in order])
    kept = sorted(order[: np.searchsorted(rows, MOST_ROWS, "right")])
    if len(kept) < len(order):
        notices.warning("the probe takes %d of the %d examples, its limit", len(kept), len(order))
    return [usable[index] for index in kept]
