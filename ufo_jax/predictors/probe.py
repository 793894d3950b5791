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


class Seen(NamedTuple):
    """What the model made of one item."""

    scores: np.ndarray  # [A], the task's
    means: np.ndarray  # [P, T, 2, D]
    support: np.ndarray  # [A, P], from `supporting_pairs`


class Probe(NamedTuple):
    """An answer's logit is `scale` × its score, plus two linear terms that end in a bias.

    All answers share one, on the pairs that support each. Where all items have the same answers,
    each has another of its own, on the mean of the item's pairs.
    """

    scale: np.ndarray  # []
    centre: np.ndarray  # [T, 2, D]
    spread: np.ndarray  # [T, 2, D]
    shared: np.ndarray  # [F + 1]
    own: np.ndarray  # [A, F + 1], or one row of zeros

    def terms(self, seen: Seen) -> tuple[np.ndarray, np.ndarray]:
        """What the model says and what the examples add, both [A]."""
        by_answer, whole = _features(Standard(self.centre, self.spread), seen)
        return self.scale * seen.scores, by_answer @ self.shared + self.own @ whole


def supporting_pairs(task: Task, item: Item, pairs: int) -> np.ndarray:
    """[A, P]: 1 for each pair that is entailed if the answer is right."""
    support = np.zeros((len(answers := task.answers(item)), pairs), np.float32)
    for row, answer in zip(support, answers, strict=True):
        # A user's task need not have targets for an answer that no example has.
        with contextlib.suppress(Exception):
            targets = task.targets(item, [answer] if task.multi_label else answer)
            row[:] = [target == ENTAILMENT for target in targets]
    return support


def _features(standard: Standard, seen: Seen) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's [A, F + 1], and the whole item's [F + 1]."""
    vectors = standard(np.concatenate([seen.means, seen.means.mean(0, keepdims=True)]))
    vectors = np.pad(vectors.reshape(len(vectors), -1), ((0, 0), (0, 1)), constant_values=1)
    return seen.support @ vectors[:-1], vectors[-1]


def solve(
    examples: Sequence[Seen], right: Sequence[np.ndarray], *, classes: bool, multi_label: bool
) -> Probe:
    """`right` marks each example's right answers; `classes` gives each answer its own term."""
    from ufo_jax.predictors import evidence  # scipy is slow to import, and predicting needs none.

    standard = Standard.of(np.concatenate([seen.means for seen in examples]))
    # That a class has no example says nothing against it, so it takes no part.
    taught = np.any(right, 0) if classes else slice(None)
    features = [_features(standard, seen) for seen in examples]
    by_answer = np.concatenate([one[taught] for one, _ in features])
    whole = np.array([one for _, one in features])
    sizes = np.array([len(one[taught]) for one in right])
    # The gap between two answers has the same prior whichever terms make it up. With one pair an
    # item, the shared term would only repeat a class's own.
    own_share = 0.5 * classes
    shared_share = 0.0 if classes and len(examples[0].means) == 1 else 1 - own_share

    def covariance(columns: slice) -> np.ndarray:
        shared, own = (x[:, columns].astype(float) for x in (by_answer, whole))
        within_class = np.kron(own @ own.T, np.eye(sizes[0])) if classes else 0
        return shared_share * (shared @ shared.T) + own_share * within_class

    rows = evidence.Rows(
        np.concatenate([seen.scores[taught] for seen in examples]),
        np.concatenate([one[taught] / (1 if multi_label else one.sum()) for one in right]),
        sizes,
        covariance(slice(-1)),
        covariance(slice(-1, None)),
    )
    scale, *duals = evidence.weigh(rows.each_against_nothing() if multi_label else rows)
    on_features, on_bias = (dual[:: 1 + multi_label] for dual in duals)

    def weights(vectors: np.ndarray) -> np.ndarray:
        on_vectors, on_ones = (dual.reshape(len(vectors), -1).T for dual in (on_features, on_bias))
        return np.hstack([on_vectors @ vectors[:, :-1], on_ones @ vectors[:, -1:]], dtype="f4")

    own = np.zeros((len(right[0]) if classes else 1, whole.shape[1]), np.float32)
    if classes:
        own[taught] = own_share * weights(whole)
    return Probe(np.array(scale), *standard, shared_share * weights(by_answer)[0], own)
