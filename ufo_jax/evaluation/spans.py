"""From each text's true and found spans to the figures of a whole file, in percent."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ufo_jax.evaluation import figures
from ufo_jax.evaluation.tables import Table
from ufo_jax.tasks.spans import Span, Spans, micro_f1, read_spans, span_marks


class SpanOutcome(NamedTuple):
    row: int
    text: str
    truth: Spans
    answer: Spans  # Each with its "confidence"

    @property
    def sets(self) -> tuple[set[Span], set[Span]]:
        return {*read_spans(self.truth)}, {*read_spans(self.answer)}


class Cut(NamedTuple):
    """What is left when spans below `min_confidence` are withheld."""

    min_confidence: float
    precision: float | None
    recall: float


class SpanSummary(NamedTuple):
    """A span is right if its start, its end and its label are. `ece` needs one to be found."""

    n: int
    f1: float
    precision: float
    recall: float
    ece: float | None
    classes: list[figures.ClassFigures]
    coverage: list[Cut]
    reliability: list[figures.ReliabilityBin]
    confusion: Counter[tuple[Hashable, Hashable]]  # Of spans that have the right words
    errors: list[SpanOutcome]  # Those with most first

    def to_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("n", "f1", "precision", "recall", "ece")} | {
            "classes": [entry._asdict() for entry in self.classes],
            "coverage": [entry._asdict() for entry in self.coverage],
        }

    @property
    def headline(self) -> Table:
        ece = "-" if self.ece is None else f"{self.ece:.1f}"
        return [
            ["F1", f"{self.f1:.1f}", "over exact spans with their labels"],
            ["Precision", f"{self.precision:.1f}", "of the spans found, those that are right"],
            ["Recall", f"{self.recall:.1f}", "of the true spans, those that are found"],
            ["Calibration error", ece, "gap from confidence to precision"],
        ]

    @property
    def by_class(self) -> Table:
        rows = ([c.label, *(f"{one:.1f}" for one in c[1:4]), c.support] for c in self.classes)
        return [["Label", "Precision", "Recall", "F1", "Spans"], *rows]

    @property
    def by_threshold(self) -> Table:
        return [["Min. confidence", "Precision", "Recall"]] + [
            [f"{least:.2f}", "-" if precision is None else f"{precision:.1f}", f"{recall:.1f}"]
            for least, precision, recall in self.coverage
        ]


def summarise_spans(outcomes: Sequence[SpanOutcome]) -> SpanSummary:
    truths, answers, confidences, correct = [], [], [], []
    confusion: Counter[tuple[Hashable, Hashable]] = Counter()
    for outcome in outcomes:
        true, found = outcome.sets
        truths += [{one.label} if one in true else set() for one in true | found]
        answers += [{one.label} if one in found else set() for one in true | found]
        confidences += [one["confidence"] for one in outcome.answer]
        correct += [one in true for one in read_spans(outcome.answer)]
        labels = {one[:2]: one.label for one in true}
        confusion.update((labels[one[:2]], one.label) for one in found - true if one[:2] in labels)
    total, coverage = sum(map(len, truths)), []
    for least in figures.THRESHOLDS:
        kept = [right for one, right in zip(confidences, correct, strict=True) if one >= least]
        precision = 100 * sum(kept) / len(kept) if kept else None
        coverage.append(Cut(least, precision, 100 * sum(kept) / max(total, 1)))
    marks = span_marks([one.truth for one in outcomes], [one.answer for one in outcomes])
    faults = (marks[:, 1] - marks[:, 0]).tolist()
    return SpanSummary(
        n=len(outcomes),
        f1=100 * micro_f1(marks),
        precision=coverage[0].precision or 0.0,
        recall=coverage[0].recall,
        ece=figures.expected_calibration_error(confidences, correct) if correct else None,
        classes=figures.class_figures(
            sorted(set().union(*truths, *answers), key=str), truths, answers
        ),
        coverage=coverage,
        reliability=figures.reliability(confidences, correct) if correct else [],
        confusion=confusion,
        errors=[
            outcomes[n] for n in sorted(range(len(faults)), key=lambda n: -faults[n]) if faults[n]
        ],
    )
