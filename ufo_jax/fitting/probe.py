"""Examples → a probe, and entailment's weight. `laplace.py` solves; this lays the rows out."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import notices
from ufo_jax.fitting.calibration import folds_of
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.laplace import Rows, weigh
from ufo_jax.fitting.supervision import Example, HeldOut, scored
from ufo_jax.inference.features import Features, with_links
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.standardizer import Standardizer
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.probe import PROBE, Probe, probe_inputs
from ufo_jax.tasks.base import Task

# The time grows with the cube of the rows, one for each answer of each example.
MOST_ROWS = 4000
_FOLDS = 5


def fit_with_probe(
    start: FittedModel, examples: Sequence[Example], tuned: Scorer, config: FitConfig
) -> tuple[FittedModel, HeldOut | None]:
    task, model = start.task, dataclasses.replace(start, scorer=tuned)
    used = _solvable(task, examples, config.seed) if config.calibrates else []
    if not used:
        return model, None

    def features_by(one: FittedModel) -> list[Features]:
        assert one.scorer
        return with_links(task, one.scorer, scored(one, used))

    unseen, right = features_by(start), [one.right for one in used]
    trained = features_by(model) if tuned.encoder.traits.tuned else None
    every_class = _answers_taught(used) == _answers_taught(examples)
    probe, scale = solve(task, unseen, right, trained, every_class=every_class)
    terms, weights = {**model.terms, PROBE: probe}, {ENTAILMENT: scale, PROBE: 1.0}
    model = dataclasses.replace(model, terms=terms, weights=weights)
    return model, _held_out(task, used, unseen) if config.reviews else None


def _held_out(task: Task, examples: Sequence[Example], unseen: Sequence[Features]) -> HeldOut:
    """Fine-tuning is left out, since repeating it would multiply the time of a fit."""
    has_classes = task.fixed_answers() is not None
    groups = np.array([one.right.argmax() * has_classes for one in examples])
    folds = folds_of(groups, np.array([one.place for one in examples]), _FOLDS)
    logits = [np.asarray(one.task_scores) for one in unseen]
    for fold in np.unique(folds):
        held, rest = (np.flatnonzero(one).tolist() for one in (folds == fold, folds != fold))
        if any(examples[n].right.any() for n in rest):
            probe, scale = solve(task, [unseen[n] for n in rest], [examples[n].right for n in rest])
            for n, added in zip(held, probe.logits(task, [unseen[n] for n in held]), strict=True):
                logits[n] = scale * logits[n] + added
    return HeldOut(examples, folds, logits)


class _Design:
    """The examples' features, and the covariance that a Gaussian prior on the weights gives."""

    def __init__(
        self,
        task: Task,
        batch: Sequence[Features],
        right: Sequence[np.ndarray],
        classes: bool,
        own: bool,
    ) -> None:
        means = np.array([score.means for one in batch for score in one.scores])
        links = [one.link.means for one in batch if one.link and own]
        self.pair_scaling = np.stack(Standardizer.of(means))
        self.link_scaling = np.stack(Standardizer.of(np.array(links))) if links else None
        # That a class has no example says nothing against it, so it takes no part.
        self.taught = taught = np.any(right, 0) if classes else slice(None)
        inputs = [probe_inputs(task, one, self.pair_scaling, self.link_scaling) for one in batch]
        self.by_answer = np.concatenate([one[taught] for one, _ in inputs])
        self.whole = np.array([one for _, one in inputs])
        self.scores = np.concatenate([np.asarray(one.task_scores)[taught] for one in batch])
        self.right = [one[taught] for one in right]
        # The gap between two answers has the same prior whichever terms make it up. With one pair
        # an item, the shared term would only repeat a class's own.
        self.own_share = 0.5 * own
        self.shared_share = 0.0 if own and len(batch[0].scores) == 1 else 1 - self.own_share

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
    task: Task,
    unseen: Sequence[Features],
    right: Sequence[np.ndarray],
    trained: Sequence[Features] | None = None,
    *,
    every_class: bool = True,
) -> tuple[Probe, float]:
    """The probe that the examples imply, and the weight of entailment's scores beside it.

    Args:
        unseen: the examples as the zero-shot model sees them.
        right: each example's right answers.
        trained: the examples as a model that was fine-tuned on them does. The probe is then its.
        every_class: False if some class's examples were all left out. It would fall behind the
            others, so then none has a term of its own.
    """
    fixed, multi_label = task.fixed_answers(), task.multi_label
    classes = all(list(one.answers) == fixed for one in unseen)
    has_own = classes and every_class
    design = before = _Design(task, unseen, right, classes, has_own)
    if trained:
        design = _Design(task, trained, right, classes, has_own)
    scale, *duals = weigh(before.rows(multi_label), design.rows(multi_label) if trained else None)
    on_features, on_bias = (dual[:: 1 + multi_label] for dual in duals)

    def weights(vectors: np.ndarray) -> np.ndarray:
        on_vectors, on_ones = (dual.reshape(len(vectors), -1).T for dual in (on_features, on_bias))
        return np.hstack([on_vectors @ vectors[:, :-1], on_ones @ vectors[:, -1:]], dtype="f4")

    shared = design.shared_share * weights(design.by_answer)[0]
    own = np.zeros((len(right[0]) if has_own else 1, len(shared)), np.float32)
    if has_own:
        own[design.taught] = design.own_share * weights(design.whole)
    answers = list(map(str, unseen[0].answers)) if has_own else []
    return Probe(design.pair_scaling, shared, own, answers, design.link_scaling), scale


def _answers_taught(examples: Sequence[Example]) -> set[int]:
    return {int(answer) for one in examples for answer in np.flatnonzero(one.right)}


def _solvable(task: Task, examples: Sequence[Example], seed: int) -> list[Example]:
    """As many as can be solved for, drawn from each right answer in turn."""
    if not _answers_taught(examples):
        return []
    # A user's task may train on a label that is none of its answers.
    usable = [one for one in examples if task.multi_label or one.right.any()]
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
