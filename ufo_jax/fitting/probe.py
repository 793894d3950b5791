"""The terms that read an item's pairs, as candidates for the calibrator."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.fitting.calibration import Linear, Prior, Scores
from ufo_jax.inference.features import Features
from ufo_jax.inference.standardizer import Standardizer
from ufo_jax.inference.terms.entailment import EntailmentScores
from ufo_jax.inference.terms.probe import Probe, probe_inputs
from ufo_jax.inference.terms.similarity import Similarity
from ufo_jax.tasks.base import Task

# An NLI model is overconfident on other data than its own, and on some tasks it points wrong.
_ENTAILMENT = Prior(0.2, 0.2)
_SIMILARITY = Prior(0.5, 0.35)
_USUAL_SPREAD = 0.2  # Of a measure of likeness, which runs from 0 to 1
_FEW = 5  # So many examples say as much of those measures' centre and spread as the prior does.


def entailment_term(
    task: Task, scores: Sequence[np.ndarray] | np.ndarray, all_taught: bool = True
) -> Scores:
    """An answer with no example has only its wording, so then the weight cannot change sign."""
    # A sigmoid reads one score, where a softmax reads the gap between two.
    prior = Prior(_ENTAILMENT.mean * (1 + task.multi_label), _ENTAILMENT.spread * all_taught)
    return Scores(EntailmentScores(), scores, prior)


def probe_term(task: Task, batch: Sequence[Features], has_own: bool) -> Linear:
    """`has_own` says that all items have the same answers, each with examples among these."""
    means = np.array([score.means for one in batch for score in one.scores])
    links = [one.link.means for one in batch if one.link and has_own]
    pair_scaling = np.stack(Standardizer.of(means))
    link_scaling = np.stack(Standardizer.of(np.array(links))) if links else None
    by_answer, whole = zip(
        *(probe_inputs(task, one, pair_scaling, link_scaling) for one in batch), strict=True
    )
    answers = list(map(str, batch[0].answers)) if has_own else []

    def build(shared: np.ndarray | None, own: np.ndarray | None) -> Probe:
        none = np.zeros_like(whole[0], np.float32)
        shared, own = none if shared is None else shared, none[None] if own is None else own
        return Probe(pair_scaling, shared, own, answers, link_scaling)

    if not has_own:
        return Linear(build, by_answer, None, (2**0.5, 0))
    if len(batch[0].scores) == 1:  # The shared weights would only repeat a class's own.
        return Linear(build, None, np.array(whole))
    return Linear(
        build, by_answer, np.array(whole), (1.0, 0.5**0.5), getattr(task, "ordinal", False)
    )


def similarity_term(task: Task, batch: Sequence[Features]) -> Scores | Linear:
    likeness = np.concatenate([np.asarray(one.likeness) for one in batch])
    trust = len(batch) / (len(batch) + _FEW)
    variance = trust * likeness.var(0) + (1 - trust) * _USUAL_SPREAD**2
    term = Similarity(likeness.mean(0), np.sqrt(variance))
    if not task.needs_examples():
        prior = _SIMILARITY._replace(mean=trust * _SIMILARITY.mean)
        return Scores(term, list(term.logits(task, batch)), prior)
    inputs = np.array([np.append(term.measures(one).mean(0), 1) for one in batch])
    return Linear(lambda _, own: dataclasses.replace(term, own=own), None, inputs, (0, 0.5))
