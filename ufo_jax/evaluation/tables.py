"""The tables that the terminal and the report both show: a header, then rows."""

from collections.abc import Sequence

from ufo_jax.evaluation.display import printable
from ufo_jax.evaluation.summary import Summary

Table = Sequence[Sequence[object]]
_LABEL_LENGTH = 40


def headline(summary: Summary, adapted: bool) -> Table:
    """Name, figure and remark, with no header. An unadapted model has no gain to show."""
    low, high = summary.accuracy_interval
    name = "Exact match" if summary.multi_label else "Accuracy"
    rows = [[name, f"{summary.accuracy:.1f}", f"95% interval {low:.1f} to {high:.1f}"]]
    always = f"always answering {printable(summary.commonest_class, _LABEL_LENGTH)}"
    rows.append(["Commonest class", f"{summary.commonest_accuracy:.1f}", always])
    if summary.answered < 100:
        right = f"{summary.answered_accuracy or 0:.1f} of those right; the rest count as wrong"
        rows.append(["Answered", f"{summary.answered:.1f}", right])
    if adapted:
        low, high = summary.gain_interval
        remark = "the same model and rule, not fitted"
        if summary.zero_shot_rows < summary.n:
            remark = f"this and the gain are of {summary.zero_shot_rows} random rows"
        rows += [
            ["Zero-shot", f"{summary.zero_shot_accuracy:.1f}", remark],
            ["Gain", f"{summary.gain:+.1f}", f"95% interval {low:+.1f} to {high:+.1f}"],
        ]
    for level in summary.levels:
        right = (
            f"{level.answered:.1f} answered, and {level.answered_accuracy or 0:.1f} of those right"
        )
        remark = "95% interval {:.1f} to {:.1f}".format(*level.accuracy_interval)
        figure = f"{level.accuracy:.1f}"
        rows.append([f"Level {level.level}", figure, right if level.answered < 100 else remark])
    if summary.scale:
        error, of_expected, kappa = summary.scale
        in_units = f"in the labels' units; {of_expected:.2f} for the expected value"
        rows += [
            ["Mean absolute error", f"{error:.2f}", in_units],
            ["Weighted kappa", "-" if kappa is None else f"{kappa:.2f}", "0 is chance, 1 perfect"],
        ]
    return [
        *rows,
        ["Macro F1", f"{summary.macro_f1:.1f}", "mean over the classes"],
        ["Calibration error", f"{summary.ece:.1f}", "gap from confidence to accuracy"],
    ]


def by_class(summary: Summary) -> Table:
    return [
        ("Class", "Precision", "Recall", "F1", "Rows"),
        *(
            [c.label, f"{c.precision:.1f}", f"{c.recall:.1f}", f"{c.f1:.1f}", c.support]
            for c in summary.classes
        ),
    ]


def by_threshold(summary: Summary) -> Table:
    return [["Min. confidence", "Answered", "Accuracy"]] + [
        [
            f"{entry.min_confidence:.2f}",
            f"{entry.coverage:.1f}",
            "-" if entry.accuracy is None else f"{entry.accuracy:.1f}",
        ]
        for entry in summary.coverage
    ]


def row_count(summary: Summary) -> str:
    partly = f", {summary.truncated:,} of them read only in part" if summary.truncated else ""
    return f"{summary.n:,} labelled {'row' if summary.n == 1 else 'rows'}{partly}"
