"""Each example's spans, as a tagger that lacks it finds them.

They give the weight of entailment, the scale of confidence, and the estimate.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from ufo_jax.fitting.tagger import Tagged, solve, span_shapes
from ufo_jax.inference.decoding import Candidate, decode, log_odds, moved
from ufo_jax.inference.extraction import entailment_odds, questions
from ufo_jax.inference.records import Estimate, Review
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.span_shapes import shaped_candidates
from ufo_jax.intervals import wilson
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.labels import Label
from ufo_jax.tasks.spans import micro_f1

HeldOut = Sequence[tuple[Tagged, Sequence[Candidate]]]
_FOLDS = 4
# The means and widths of the priors: of a slope on the tagger's log-odds, an offset, and a weight
# on entailment's log-odds.
_PRIOR = np.array([[1.0, 0.0, 0.2], [0.3, 0.7, 0.1]])
_LEVEL = 0.9
_LISTED = 5


def held_out(runs: Sequence[Tagged], labels: int, seed: int) -> HeldOut:
    """Empty for a single text. Texts are dealt out by their rarest label, so folds share it."""
    counts = Counter(span[2] for run in runs for span in run.spans)
    rarest = dict.fromkeys((run.text for run in runs), (np.inf, 0))
    for run in runs:
        rarest[run.text] = min([rarest[run.text], *((counts[n], n) for *_, n in run.spans)])
    if len(rarest) < 2:
        return []
    order = sorted(np.random.default_rng(seed).permutation(list(rarest)), key=rarest.__getitem__)
    folds = {text: place % _FOLDS for place, text in enumerate(order)}
    found = []
    for fold in sorted({*folds.values()}):
        others = [run for run in runs if folds[run.text] != fold]
        weights, shapes = solve(others, labels), span_shapes(others, labels)
        own = (run for run in runs if folds[run.text] == fold)
        found += [
            (run, shaped_candidates(run.features @ weights, run.words, shapes)) for run in own
        ]
    return found


def with_entailment(
    scorer: Scorer, task: Extraction, found: HeldOut
) -> tuple[float, float, HeldOut]:
    """Entailment's weight and its usual log-odds, and the candidates as it moves them."""
    asked = [questions(scorer, task, run.words, spans) for run, spans in found]
    odds = np.fromiter(entailment_odds(scorer, (p for own in asked for p in own.values())), float)
    usual = float(odds.mean()) if len(odds) else 0.0
    judged = [(run, list(own)) for (run, _), own in zip(found, asked, strict=True)]
    weight = float(_regression(judged, odds - usual)[2])
    shifts = iter(weight * (odds - usual))
    weighed = [
        (run, moved(spans, {one: next(shifts) for one in own}))
        for (run, spans), own in zip(found, asked, strict=True)
    ]
    return weight, usual, weighed


def calibration(found: HeldOut) -> np.ndarray:
    """Platt's slope and offset, drawn towards leaving the tagger's probabilities as they are."""
    return _regression([(run, decode(spans)) for run, spans in found], 0.0)[:2]


def _regression(found: HeldOut, entailment: np.ndarray | float) -> np.ndarray:
    """The three numbers of `_PRIOR` that best tell the right spans from the wrong."""
    odds = log_odds(np.array([one.probability for _, spans in found for one in spans]))
    signs = np.array([1 if one[:3] in run.spans else -1 for run, spans in found for one in spans])

    def loss(line: np.ndarray) -> float:
        logits = np.polyval(line[:2], odds) + line[2] * entailment
        prior = np.square((line - _PRIOR[0]) / _PRIOR[1]).sum() / 2
        return float(np.logaddexp(0, -signs * logits).sum() + prior)

    return np.asarray(minimize(loss, _PRIOR[0], bounds=[(0.05, None), (None, None), (0, None)]).x)


def review(found: HeldOut, labels: Sequence[Label]) -> Review:
    """The interval counts texts and not spans, since the spans of one text fail together."""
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
