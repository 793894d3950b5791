"""From each row's outcome to the figures of a whole file."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ufo_jax.evaluation import figures
from ufo_jax.evaluation.levels import LevelFigures, by_level
from ufo_jax.tasks.hierarchy import Hierarchy

NO_ANSWER = "(no answer)"


@dataclass(frozen=True)
class Outcome:
    """One labelled row. With several labels a row, `truth` and both answers are lists."""

    row: int
    item: object
    possible: Sequence[Hashable]
    truth: object
    answer: object
    confidence: float
    zero_shot_answer: object
    truncated: bool = False
    expected_value: float | None = None
    scores: Mapping[Hashable, float] | None = None  # What each label's threshold is set against
    compared: bool = True  # Whether zero-shot answered it too

    @property
    def correct(self) -> bool:
        return self._is_truth(self.answer)

    @property
    def zero_shot_correct(self) -> bool:
        return self._is_truth(self.zero_shot_answer)

    def _is_truth(self, answer: object) -> bool:
        return answer is not None and _members(answer) == _members(self.truth)


class ScaleFigures(NamedTuple):
    """Of ordered labels. The errors are in the labels' own units, and kappa is at most 1."""

    mae: float
    expected_value_mae: float
    weighted_kappa: float | None


@dataclass(frozen=True)
class Summary:
    """Everything but the counts is in percent. Multi-label accuracy asks for the exact set."""

    n: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    macro_f1: float
    zero_shot_rows: int
    zero_shot_accuracy: float
    gain: float
    gain_interval: tuple[float, float]
    ece: float
    truncated: int
    multi_label: bool
    classes: list[figures.ClassFigures]
    coverage: list[figures.Coverage]
    reliability: list[figures.ReliabilityBin]
    # (truth, answer) → rows. Empty for multi-label, where an error has no single counterpart.
    confusion: Counter[tuple[Hashable, Hashable]]
    # The most confident first.
    errors: list[Outcome]
    answered: float
    answered_accuracy: float | None
    # The answer that is right most often, and the accuracy of always giving it.
    commonest_class: object
    commonest_accuracy: float
    answered_curve: list[figures.Coverage]
    curves: dict[Hashable, list[figures.CurvePoint]]
    scale: ScaleFigures | None = None
    levels: Sequence[LevelFigures] = ()

    def to_json(self) -> dict[str, object]:
        plain = (
            *("n", "accuracy", "accuracy_interval", "macro_f1", "zero_shot_accuracy"),
            *("zero_shot_rows", "gain", "gain_interval", "ece", "truncated", "answered"),
            *("answered_accuracy", "commonest_class", "commonest_accuracy"),
        )
        return {
            **{name: getattr(self, name) for name in plain},
            **(self.scale._asdict() if self.scale else {}),
            **({"levels": [entry._asdict() for entry in self.levels]} if self.levels else {}),
            "classes": [entry._asdict() for entry in self.classes],
            "coverage": [entry._asdict() for entry in self.coverage],
        }


def summarise(
    outcomes: Sequence[Outcome],
    answer_noun: str = "answer",
    values: Mapping[object, float] | None = None,
    tree: Hierarchy | None = None,
) -> Summary:
    """Where rows have different answers, classes are places: "`answer_noun` 1" and so on.

    `values` gives the number that each label stands for, if the labels are ordered. With a
    `tree`, an answer that is only a parent counts in the figures by level, and in no other.
    """
    levels = []
    if tree:
        levels = by_level(tree, [row.truth for row in outcomes], [row.answer for row in outcomes])
        outcomes = [_without_parents(outcome) for outcome in outcomes]
    total = len(outcomes)
    correct = [outcome.correct for outcome in outcomes]
    given = [outcome for outcome in outcomes if outcome.answer is not None]
    # A withheld answer is not a confident mistake, so only the others judge the confidence.
    judged = (
        [one.confidence for one in given or outcomes],
        [one.correct for one in given or outcomes],
    )
    share = len(given) / total

    def coverage(thresholds: Sequence[float]) -> list[figures.Coverage]:
        curve = figures.coverage_curve(*judged, thresholds)
        return [point._replace(coverage=point.coverage * share) for point in curve]

    compared = [outcome for outcome in outcomes if outcome.compared]
    changes = Counter(outcome.correct - outcome.zero_shot_correct for outcome in compared)

    classes, truths, answers = _group(outcomes, answer_noun)
    by_class = figures.class_figures(classes, truths, answers)
    multi_label = isinstance(outcomes[0].truth, list)
    confusion: Counter[tuple[Hashable, Hashable]] = Counter()
    if not multi_label:
        for (truth,), answer in zip(truths, answers, strict=True):
            confusion[truth, next(iter(answer), NO_ANSWER)] += 1

    usual, rows = Counter(map(frozenset, truths)).most_common(1)[0]
    commonest = [label for label in classes if label in usual]

    return Summary(
        n=total,
        accuracy=100 * sum(correct) / total,
        accuracy_interval=figures.wilson_interval(sum(correct), total),
        macro_f1=fmean([entry.f1 for entry in by_class] or [0.0]),
        zero_shot_rows=len(compared),
        zero_shot_accuracy=100 * sum(row.zero_shot_correct for row in compared) / len(compared),
        gain=100 * (changes[1] - changes[-1]) / len(compared),
        gain_interval=figures.gain_interval(changes[1], changes[-1], len(compared)),
        ece=figures.expected_calibration_error(*judged),
        truncated=sum(outcome.truncated for outcome in outcomes),
        multi_label=multi_label,
        classes=by_class,
        coverage=coverage(figures.THRESHOLDS),
        reliability=figures.reliability(*judged),
        confusion=confusion,
        errors=sorted((o for o in outcomes if not o.correct), key=lambda o: -o.confidence),
        answered=100 * share,
        answered_accuracy=100 * sum(correct) / len(given) if given else None,
        commonest_class=commonest if multi_label else commonest[0],
        commonest_accuracy=100 * rows / total,
        answered_curve=coverage(figures.spaced(np.unique(judged[0]))) if given else [],
        curves=_curves(outcomes, truths, by_class),
        scale=_on_scale(outcomes, values) if values else None,
        levels=levels,
    )


def _without_parents(outcome: Outcome) -> Outcome:
    return outcome if outcome.answer in outcome.possible else replace(outcome, answer=None)


def _curves(
    outcomes: Sequence[Outcome],
    truths: Sequence[set[Hashable]],
    by_class: Sequence[figures.ClassFigures],
) -> dict[Hashable, list[figures.CurvePoint]]:
    """The commonest classes first. One that is only a place among a row's options has none."""
    curves = {
        entry.label: figures.precision_recall_curve(
            [(one.scores or {}).get(entry.label, -1) for one in outcomes],
            [entry.label in truth for truth in truths],
        )
        for entry in sorted(by_class, key=lambda entry: -entry.support)
    }
    return {label: curve for label, curve in curves.items() if curve}


def _on_scale(outcomes: Sequence[Outcome], values: Mapping[object, float]) -> ScaleFigures | None:
    answered = [one for one in outcomes if one.answer in values and one.truth in values]
    if not answered:
        return None
    place = {label: n for n, label in enumerate(sorted(values, key=values.__getitem__))}
    return ScaleFigures(
        fmean(abs(values[one.answer] - values[one.truth]) for one in answered),
        fmean(abs((one.expected_value or 0) - values[one.truth]) for one in answered),
        figures.weighted_kappa(
            [place[one.truth] for one in answered], [place[one.answer] for one in answered]
        ),
    )


def _members(answer: object) -> set[Hashable]:
    if answer is None:
        return set()
    return set(answer) if isinstance(answer, list) else {answer}


def _group(
    outcomes: Sequence[Outcome], noun: str
) -> tuple[list[Hashable], list[set[Hashable]], list[set[Hashable]]]:
    """The classes, and each row's true and given ones.

    An answer that every row offers (a label, or "neither") is a class. Any other is counted by
    its place in its row, because a class for each option text would hold a single row.
    """
    shared = set(outcomes[0].possible)
    for outcome in outcomes:
        shared.intersection_update(outcome.possible)
    places = {
        place
        for outcome in outcomes
        for place, answer in enumerate(outcome.possible, 1)
        if answer not in shared
    }

    def classes_of(answer: object, possible: Sequence[Hashable]) -> set[Hashable]:
        return {
            member if member in shared else f"{noun} {possible.index(member) + 1}"
            for member in _members(answer)
        }

    classes: list[Hashable] = [f"{noun} {place}" for place in sorted(places)]
    classes += [answer for answer in outcomes[0].possible if answer in shared]
    return (
        list(dict.fromkeys(classes)),
        [classes_of(outcome.truth, outcome.possible) for outcome in outcomes],
        [classes_of(outcome.answer, outcome.possible) for outcome in outcomes],
    )
