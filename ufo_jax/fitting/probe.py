"""The fitters of the terms that read an item's pairs. Axes: N examples, A answers, F features."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.fitting.fitters import MOST_PROBED_CLASSES, FittedTerm, Fitter, Labels, Prior
from ufo_jax.fitting.ridge import ridge
from ufo_jax.inference.features import Features
from ufo_jax.inference.standardizer import Standardizer
from ufo_jax.inference.terms.codes import CODES, Codes, agreement_of
from ufo_jax.inference.terms.entailment import ENTAILMENT, EntailmentScores
from ufo_jax.inference.terms.probe import (
    PAIR_PROBE,
    PROBE,
    Probe,
    item_input,
    pair_inputs,
    supporting_pairs,
)
from ufo_jax.inference.terms.similarity import SIMILARITY, Similarity
from ufo_jax.tasks.base import Task

Batch = Sequence[Features]
# An NLI model is overconfident on other data than its own, and on some tasks it points wrong.
_ENTAILMENT = Prior(0.22, 0.2)
_PROBE, _PAIR_PROBE = Prior(1.7, 0.7, 0.5), Prior(2.5, 1.0, 0.5)
_LONE_PAIR_PROBE = Prior(2.5, 4.0, 0.5)  # With no class's own head beside it, it may carry a task.
_SIMILARITY, _CODES = Prior(0.5, 0.6), Prior(0.0, 2.0, 0.0)
_USUAL_SPREAD = 0.2  # Of a measure of similarity, which runs from 0 to 1
_FEW = 5  # So many examples say as much of those measures' centre and spread as the prior does.


def class_targets(task: Task, labels: Labels) -> np.ndarray:
    """[N, A], centred. On a scale, an example also speaks for the labels beside its own."""
    right = labels.right
    if getattr(task, "ordinal", False):
        places = np.arange(right.shape[1])
        nearness = np.exp(-((places[:, None] - places) ** 2) / 2)
        right = right @ (nearness / nearness.sum(1, keepdims=True))
    return np.asarray(right - right.mean(0))


def fit_entailment(task: Task, batch: Batch, labels: Labels) -> FittedTerm:
    # A sigmoid reads one score, where a softmax reads the gap between two.
    mean = _ENTAILMENT.mean * (1 + labels.multi_label)
    # An answer with no example has only its wording, so then the weight must keep its sign.
    prior = Prior(mean, _ENTAILMENT.spread, -np.inf if labels.taught.all() else mean / 2)
    scores = labels.padded([np.asarray(features.task_scores) for features in batch])
    return FittedTerm(EntailmentScores(), scores, prior)


def fit_probe(task: Task, batch: Batch, labels: Labels) -> FittedTerm | None:
    """Each class's own weights, on the whole item."""
    # With many classes, some may be off an item's shortlist, or have no example in the sample.
    is_partial = len(batch[0].asked) < len(batch[0].pairs) or not labels.taught.all()
    if not labels.fixed or (is_partial and len(batch[0].answers) > MOST_PROBED_CLASSES):
        return None
    pair_scaling, links = _scaling(batch), [row.link.means for row in batch if row.link]
    link_scaling = np.stack(Standardizer.of(np.array(links))) if links else None
    inputs = np.array([item_input(row, pair_scaling, link_scaling) for row in batch])
    own, held_out = ridge(inputs, class_targets(task, labels), labels.folds)
    answers = list(map(str, batch[0].answers))
    probe = Probe(pair_scaling, None, np.pad(own, ((0, 0), (0, 1))), answers, link_scaling)
    return FittedTerm(probe, held_out, _PROBE)


def fit_pair_probe(task: Task, batch: Batch, labels: Labels) -> FittedTerm | None:
    """Weights that all answers share, on the pairs that would make each true."""
    scaling, counted = _scaling(batch), labels.offered & labels.taught
    inputs, targets = [], []
    for row, right, marks in zip(batch, labels.right, counted, strict=True):
        own = supporting_pairs(task, row)[marks[: len(row.answers)]] @ pair_inputs(row, scaling)
        # A softmax ignores what an example's answers have in common.
        inputs.append(own if labels.multi_label else own - own.mean(0))
        targets.append(right[marks] - (0 if labels.multi_label else right[marks].mean()))
    if not len(wanted := np.concatenate(targets)[:, None]):
        return None
    folds, held_out = np.repeat(labels.folds, counted.sum(1)), np.zeros(counted.shape)
    shared, found = ridge(np.concatenate(inputs), wanted - wanted.mean(), folds)
    held_out[counted] = found[:, 0]
    prior = _PAIR_PROBE if labels.fixed else _LONE_PAIR_PROBE
    return FittedTerm(Probe(scaling, np.pad(shared[0], (0, 1)), None), held_out, prior)


def fit_similarity(task: Task, batch: Batch, labels: Labels) -> FittedTerm | None:
    if batch[0].similarity is None:
        return None
    measures = np.concatenate([np.asarray(row.similarity) for row in batch])
    trust = len(batch) / (len(batch) + _FEW)
    variance = trust * measures.var(0) + (1 - trust) * _USUAL_SPREAD**2
    term = Similarity(measures.mean(0), np.sqrt(variance))
    if not task.needs_examples():
        prior = _SIMILARITY._replace(mean=trust * _SIMILARITY.mean)
        return FittedTerm(term, labels.padded(list(term.logits(task, batch))), prior)
    inputs = np.array([term.measures(row).mean(0) for row in batch])
    own, held_out = ridge(inputs, class_targets(task, labels), labels.folds, _FEW)
    term = dataclasses.replace(term, own=np.pad(own, ((0, 0), (0, 1))))
    return FittedTerm(term, held_out, _PROBE)


def fit_codes(task: Task, batch: Batch, labels: Labels) -> FittedTerm:
    if not task.needs_examples():
        return FittedTerm(Codes(), labels.padded(list(Codes().logits(task, batch))), _CODES)
    agreements = np.array([[agreement_of(row)] for row in batch])
    own, held_out = ridge(agreements, class_targets(task, labels), labels.folds)
    return FittedTerm(Codes(own[:, 0]), held_out, _CODES)


def _scaling(batch: Batch) -> np.ndarray:
    means = np.array([score.means for row in batch for score in row.scores])
    return np.stack(Standardizer.of(means))


PAIR_FITTERS: dict[str, Fitter[Batch]] = {
    ENTAILMENT: fit_entailment,
    PROBE: fit_probe,
    PAIR_PROBE: fit_pair_probe,
    SIMILARITY: fit_similarity,
    CODES: fit_codes,
}
