"""Each example's spans, as a tagger that lacks it finds them: for confidence and the estimate."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from ufo_jax.fitting.tagger import Tagged, solve
from ufo_jax.inference.decoding import Candidate, candidates, decode, log_odds
from ufo_jax.inference.records import Estimate, Review
from ufo_jax.intervals import wilson
from ufo_jax.tasks.labels import Label
from ufo_jax.tasks.spans import micro_f1

HeldOut = Sequence[tuple[Tagged, Sequence[Candidate]]]
_FOLDS = 4
_UNCHANGED = np.array([1.0, 0.0])
_CALIBRATION_WIDTHS = np.array([0.3, 0.7])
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
        weights = solve([run for run in runs if folds[run.text] != fold], labels)
        own = (run for run in runs if folds[run.text] == fold)
        found += [(run, decode(candidates(run.features @ weights))) for run in own]
    return found


def calibration(found: HeldOut) -> np.ndarray:
    """Platt's slope and offset, drawn towards leaving the tagger's probabilities as they are."""
    odds = log_odds(np.array([one.probability for _, spans in found for one in spans]))
    signs = np.array([1 if one[:3] in run.spans else -1 for run, spans in found for one in spans])

    def loss(line: np.ndarray) -> float:
        prior = np.square((line - _UNCHANGED) / _CALIBRATION_WIDTHS).sum() / 2
        return float(np.logaddexp(0, -signs * np.polyval(line, odds)).sum() + prior)

    return np.asarray(minimize(loss, _UNCHANGED, bounds=[(0.05, None), (None, None)]).x)


def review(found: HeldOut, labels: Sequence[Label]) -> Review:
    """The interval counts texts and not spans, since the spans of one text fail together."""
    marks = np.zeros((len(found), 2))
    confused: Counter[tuple[Label, Label]] = Counter()
    for row, (run, spans) in zip(marks, found, strict=True):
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
