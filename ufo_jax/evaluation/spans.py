"""From each text's true and found spans to the figures of a whole file, in percent."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.evaluation import figures
from ufo_jax.evaluation.tables import Table
from ufo_jax.tasks.spans import Span, Spans, micro_f1, read_spans, span_marks


class SpanOutcome(NamedTuple):
    row: int
    text: str
    truth: Spans
    answer: Spans  # Each with its "confidence"
    masked: Spans | None = None  # What redaction would mask

    @property
    def sets(self) -> tuple[set[Span], set[Span]]:
        return {*read_spans(self.truth)}, {*read_spans(self.answer)}


class Cut(NamedTuple):
    """What is left when spans below `min_confidence` are withheld."""

    min_confidence: float
    precision: float | None
    recall: float


class Redaction(NamedTuple):
    """Only letters and digits count, and one that is left makes its span unmasked."""

    spans_left: float
    other_text_masked: float

    @classmethod
    def of(cls, outcomes: Sequence[SpanOutcome]) -> "Redaction":
        left, lost, other = [], 0, 0
        for outcome in outcomes:
            counted = np.array([character.isalnum() for character in outcome.text])
            hidden, marked = np.zeros((2, len(counted)), bool)
            for start, end, _ in read_spans(outcome.masked):
                hidden[start:end] = True
            for start, end, _ in read_spans(outcome.truth):
                marked[start:end] = True
                left.append((counted[start:end] & ~hidden[start:end]).any())
            lost += (counted & ~marked & hidden).sum()
            other += (counted & ~marked).sum()
        return cls(float(100 * sum(left) / max(len(left), 1)), float(100 * lost / max(other, 1)))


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
    redaction: Redaction | None = None
    of_fields: bool = False

    @property
    def rows_right(self) -> float:
        return 100 * (1 - len(self.errors) / max(self.n, 1))

    def to_json(self) -> dict[str, object]:
        names = "n", "f1", "precision", "recall", "rows_right", "ece"
        return {name: getattr(self, name) for name in names} | {
            **({"redaction": self.redaction._asdict()} if self.redaction else {}),
            "classes": [entry._asdict() for entry in self.classes],
            "coverage": [entry._asdict() for entry in self.coverage],
        }

    @property
    def headline(self) -> Table:
        noun, owner = ("values", "fields") if self.of_fields else ("spans", "labels")
        rows = [
            ("F1", self.f1, f"over exact {noun} with their {owner}"),
            ("Precision", self.precision, f"of the {noun} found, those that are right"),
            ("Recall", self.recall, f"of the true {noun}, those that are found"),
            ("Rows right", self.rows_right, "with nothing wrong and nothing missed"),
            ("Calibration error", self.ece, "gap from confidence to precision"),
        ]
        if self.redaction:
            left, lost = self.redaction
            rows.append(("Left unmasked", left, "of the true spans, wholly or partly, by --redact"))
            rows.append(("Other text masked", lost, "of its letters and digits, by --redact"))
        return [[name, "-" if own is None else f"{own:.1f}", remark] for name, own, remark in rows]

    @property
    def by_class(self) -> Table:
        owner, noun = ("Field", "Values") if self.of_fields else ("Label", "Spans")
        rows = ([c.label, *(f"{own:.1f}" for own in c[1:4]), c.support] for c in self.classes)
        return [[owner, "Precision", "Recall", "F1", noun], *rows]

    @property
    def by_threshold(self) -> Table:
        return [["Min. confidence", "Precision", "Recall"]] + [
            [f"{least:.2f}", "-" if precision is None else f"{precision:.1f}", f"{recall:.1f}"]
            for least, precision, recall in self.coverage
        ]


def summarise_spans(outcomes: Sequence[SpanOutcome], answer_field: str = "spans") -> SpanSummary:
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
        redaction=Redaction.of(outcomes) if outcomes and outcomes[0].masked is not None else None,
        of_fields=answer_field == "fields",
    )
