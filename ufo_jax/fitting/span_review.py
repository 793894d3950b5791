"""Each example's spans, as a tagger that lacks it finds them.

They give the weight of entailment, the scale of confidence, and the estimate.
"""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import notices
from ufo_jax.fitting.fitters import Labels, Prior
from ufo_jax.fitting.tagger import HeldOutSpans
from ufo_jax.fitting.weighing import posterior_mode
from ufo_jax.inference.decoding import decode, log_odds, moved
from ufo_jax.inference.extraction import entailment_odds, questions
from ufo_jax.inference.records import Estimate, Review
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.terms.base import Term, Weights
from ufo_jax.inference.terms.entailment import ENTAILMENT, EntailmentScores
from ufo_jax.inference.terms.tagger import TAGGER, Tagger
from ufo_jax.intervals import wilson
from ufo_jax.tasks import Extraction, Task
from ufo_jax.tasks.labels import Label
from ufo_jax.tasks.spans import micro_f1

# Of a slope on the tagger's log-odds, an offset, and a weight on entailment's log-odds
_PRIORS = Prior(1.0, 0.3, 0.05), Prior(0.0, 0.7), Prior(0.2, 0.1, 0.0)
_MOST_ASKED = 24  # Runs. They cost passes of the NLI model, and hardly move its weight.
_LEVEL = 0.9
_LISTED = 5


def weigh_spans(
    task: Task, scorer: Scorer | None, tagger: Tagger, found: HeldOutSpans
) -> tuple[dict[str, Term], Weights, HeldOutSpans]:
    """The terms, their weights, and the candidates as entailment moves them."""
    assert isinstance(task, Extraction)
    weight, usual, found = with_entailment(scorer, task, found) if scorer else (0.0, 0.0, found)
    tagger = dataclasses.replace(tagger, calibration=calibration(found), usual_odds=usual)
    return {TAGGER: tagger, ENTAILMENT: EntailmentScores()}, {TAGGER: 1, ENTAILMENT: weight}, found


def calibration(found: HeldOutSpans) -> np.ndarray:
    """Platt's slope and offset, drawn towards leaving the probabilities as they are."""
    if not found:
        notices.warning("there is one text only, so there is no estimate and no calibration")
    return _regression([(run, decode(spans)) for run, spans in found], 0.0)[:2]


def with_entailment(
    scorer: Scorer, task: Extraction, found: HeldOutSpans
) -> tuple[float, float, HeldOutSpans]:
    """Entailment's weight and its usual log-odds, and the candidates as it moves them."""
    every = ((n, questions(scorer, task, run.words, spans)) for n, (run, spans) in enumerate(found))
    asked = dict(itertools.islice(((n, own) for n, own in every if own), _MOST_ASKED))
    pairs = (pair for own in asked.values() for pair in own.values())
    odds = np.fromiter(entailment_odds(scorer, pairs), float)
    usual = float(odds.mean()) if len(odds) else 0.0
    weight = float(_regression([(found[n][0], list(asked[n])) for n in asked], odds - usual)[2])
    shifts = iter(weight * (odds - usual))
    weighed = [
        (run, moved(spans, {span: next(shifts) for span in asked.get(n, ())}))
        for n, (run, spans) in enumerate(found)
    ]
    return weight, usual, weighed


def _regression(found: HeldOutSpans, entailment: np.ndarray | float) -> np.ndarray:
    """The three numbers of `_PRIORS` that best tell the right spans from the wrong."""
    odds = log_odds(np.array([span.probability for _, spans in found for span in spans]))
    right = np.array([span[:3] in run.spans for run, spans in found for span in spans])[:, None]
    design = np.stack(np.broadcast_arrays(odds, 1.0, entailment), -1)[:, None]
    labels = Labels(right, np.ones(right.shape, bool), np.zeros(len(right)), True, fixed=False)
    return posterior_mode(design, labels, _PRIORS)


def review(found: HeldOutSpans, labels: Sequence[Label]) -> Review:
    """The interval counts texts and not spans, since the spans of one text fail together."""
    found = [(run, spans) for run, spans in found if not run.suggested] or found
    marks = np.zeros((len(found), 2))
    confused: Counter[tuple[Label, Label]] = Counter()
    for row, (run, proposed) in zip(marks, found, strict=True):
        spans = decode(proposed)
        row[:] = 2 * sum(one[:3] in run.spans for one in spans), len(spans) + len(run.spans)
        true = {(first, stop): label for first, stop, label in run.spans}
        confused.update(
            (labels[true[one[:2]]], labels[one.label])
            for one in spans
            if true.get(one[:2], one.label) != one.label
        )
    f1 = micro_f1(marks)
    estimate = Estimate(f1, wilson(f1, int((marks[:, 1] > 0).sum()), _LEVEL))
    listed = [(*pair, count) for pair, count in confused.most_common(_LISTED)]
    return Review(estimate, None, len({run.text for run, _ in found}), listed, [])
