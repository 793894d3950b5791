"""Statistics of right and wrong answers. Confidences come in as fractions; results are percent."""

import math
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ufo_jax.intervals import wilson

Z_95 = 1.959964
CALIBRATION_BINS = 10
THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_CURVE_POINTS = 40


class ClassFigures(NamedTuple):
    label: Hashable
    precision: float
    recall: float
    f1: float
    support: int


class ReliabilityBin(NamedTuple):
    rows: int
    confidence: float
    accuracy: float


class Coverage(NamedTuple):
    """What is left when answers below `min_confidence` are withheld."""

    min_confidence: float
    coverage: float
    accuracy: float | None


class CurvePoint(NamedTuple):
    threshold: float
    precision: float
    recall: float


def wilson_interval(right: float, total: float) -> tuple[float, float]:
    """The 95% interval of an accuracy."""
    low, high = wilson(right / total, total, 0.95)
    return 100 * low, 100 * high


def gain_interval(mended: int, broken: int, total: int) -> tuple[float, float]:
    """The 95% interval of the gain of one model over another on the same rows.

    `mended` rows went from wrong to right and `broken` ones the other way. This is the paired
    Wald interval with half a row added to each of the four cases, so that it never has no width.
    """
    rows = total + 2
    centre = (mended - broken) / rows
    spread = Z_95 * math.sqrt(mended + broken + 1 - (mended - broken) ** 2 / rows) / rows
    return 100 * max(-1.0, centre - spread), 100 * min(1.0, centre + spread)


def class_figures(
    classes: Sequence[Hashable],
    truths: Sequence[Collection[Hashable]],
    answers: Sequence[Collection[Hashable]],
) -> list[ClassFigures]:
    """Figures for each class that is some row's truth or answer. A row holds a set of classes."""
    support, answered, hits = (dict.fromkeys(classes, 0) for _ in range(3))
    for truth, answer in zip(truths, answers, strict=True):
        for label in truth:
            support[label] += 1
        for label in answer:
            answered[label] += 1
            hits[label] += label in truth
    return [
        ClassFigures(
            label,
            precision=100 * hits[label] / max(answered[label], 1),
            recall=100 * hits[label] / max(support[label], 1),
            f1=200 * hits[label] / (support[label] + answered[label]),
            support=support[label],
        )
        for label in classes
        if support[label] or answered[label]
    ]


def weighted_kappa(truths: ArrayLike, answers: ArrayLike) -> float | None:
    """Cohen's kappa with quadratic weights, from places on a scale: 1 is perfect and 0 is chance.

    None where every row has one and the same place, so that chance is perfect too.
    """
    truth, answer = np.asarray(truths, float), np.asarray(answers, float)
    by_chance = truth.var() + answer.var() + (truth.mean() - answer.mean()) ** 2
    return float(1 - np.mean((truth - answer) ** 2) / by_chance) if by_chance else None


def reliability(confidences: ArrayLike, correct: ArrayLike) -> list[ReliabilityBin]:
    """The occupied ones of ten bins of equal width: [0, 0.1], (0.1, 0.2], … (0.9, 1]."""
    confidence, right = _as_arrays(confidences, correct)
    bins = np.searchsorted(np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, confidence)
    members = (bins == index for index in np.unique(bins))
    return [
        ReliabilityBin(
            int(inside.sum()),
            100 * float(confidence[inside].mean()),
            100 * float(right[inside].mean()),
        )
        for inside in members
    ]


def expected_calibration_error(confidences: ArrayLike, correct: ArrayLike) -> float:
    """The mean gap between confidence (0 to 1) and accuracy over ten bins, in percentage points."""
    bins = reliability(confidences, correct)
    return sum(b.rows * abs(b.confidence - b.accuracy) for b in bins) / sum(b.rows for b in bins)


def coverage_curve(
    confidences: ArrayLike, correct: ArrayLike, thresholds: Sequence[float] = THRESHOLDS
) -> list[Coverage]:
    """For each threshold, the share of rows that reach it and the accuracy on those."""
    confidence, right = _as_arrays(confidences, correct)
    curve = []
    for threshold in thresholds:
        kept = confidence >= threshold
        accuracy = 100 * float(right[kept].mean()) if kept.any() else None
        curve.append(Coverage(threshold, 100 * float(kept.mean()), accuracy))
    return curve


def precision_recall_curve(scores: ArrayLike, right: ArrayLike) -> list[CurvePoint]:
    """From a high threshold to a low one. A score below 0 reaches none."""
    score, is_right = np.asarray(scores, float), np.asarray(right, bool)
    cuts = np.unique(score[is_right & (score >= 0)])[::-1]
    return [
        CurvePoint(
            cut,
            100 * float(is_right[score >= cut].mean()),
            100 * float((score[is_right] >= cut).mean()),
        )
        for cut in spaced(cuts)
    ]


def spaced(values: np.ndarray) -> list[float]:
    """Few enough to plot, with the first and the last."""
    places = np.linspace(0, len(values) - 1, min(len(values), _CURVE_POINTS)).round().astype(int)
    return list(values[places].tolist())


def _as_arrays(confidences: ArrayLike, correct: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    confidence, right = np.asarray(confidences, float), np.asarray(correct, bool)
    if confidence.ndim != 1 or confidence.shape != right.shape or not confidence.size:
        raise ValueError("give one confidence and one verdict for each of at least one row")
    # The slack is for float32 probabilities that round to just above 1.
    if not np.all((confidence >= 0) & (confidence <= 1 + 1e-5)):
        raise ValueError("confidences must lie between 0 and 1")
    return confidence, right
