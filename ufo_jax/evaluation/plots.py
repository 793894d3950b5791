"""The report's pictures, as inline SVG."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from ufo_jax.evaluation.display import markup, printable
from ufo_jax.evaluation.figures import Coverage, CurvePoint, ReliabilityBin

_LABEL_LENGTH = 36
_ROOMY_UP_TO = 12
_LEFT, _TOP, _SIDE = 56, 16, 280


def confusion_matrix(
    labels: Sequence[Hashable], counts: Mapping[tuple[Hashable, Hashable], int]
) -> str:
    """Rows are true labels. Only occupied cells are drawn, so hundreds of labels stay small."""
    roomy = len(labels) <= _ROOMY_UP_TO
    cell, font = (44, 13) if roomy else (20, 11) if len(labels) <= 36 else (11, 9)
    longest = max(len(printable(label, _LABEL_LENGTH)) for label in labels)
    margin = round(0.62 * font * longest) + 14
    end = margin + cell * len(labels)
    start = {label: margin + cell * index for index, label in enumerate(labels)}
    support: Counter[Hashable] = Counter()
    for (truth, _), count in counts.items():
        support[truth] += count

    parts = [f'<path class="grid" d="M{end} {margin}V{end}H{margin}"/>']
    for label, edge in start.items():
        name = f"{markup(label, _LABEL_LENGTH)}<title>{markup(label)}</title>"
        middle = edge + cell / 2
        parts += [
            f'<path class="grid" d="M{margin} {edge}H{end}M{edge} {margin}V{end}"/>',
            f'<text x="{margin - 6}" y="{middle}" text-anchor="end">{name}</text>',
            f'<text transform="translate({middle} {margin - 6}) rotate(-90)">{name}</text>',
        ]
    for (truth, answer), count in counts.items():
        x, y, share = start[answer], start[truth], count / support[truth]
        parts.append(
            f"<g><title>{markup(truth)} answered as {markup(answer)}: {count}</title>"
            f'<rect class="{"right" if truth == answer else "wrong"}" x="{x}" y="{y}" '
            f'width="{cell}" height="{cell}" opacity="{0.25 + 0.75 * share:.2f}"/>'
        )
        if 0.62 * font * len(str(count)) <= cell + 1:
            parts.append(
                f'<text x="{x + cell / 2}" y="{y + cell / 2}" text-anchor="middle">{count}</text>'
            )
        parts.append("</g>")
    return _svg("Confusion matrix", end + 1, end + 1, font, parts)


def reliability_plot(bins: Sequence[ReliabilityBin]) -> str:
    """Accuracy against confidence. A dot's area grows with its rows."""
    fullest = max(entry.rows for entry in bins)
    parts = [f'<path class="ideal" d="M{_x(0)} {_y(0)}L{_x(100)} {_y(100)}"/>']
    parts += [
        f'<circle class="dot" cx="{_x(entry.confidence)}" cy="{_y(entry.accuracy)}" '
        f'r="{3 + 9 * (entry.rows / fullest) ** 0.5:.1f}"><title>{entry.rows} rows: confidence '
        f"{entry.confidence:.1f}%, accuracy {entry.accuracy:.1f}%</title></circle>"
        for entry in bins
    ]
    return _chart("Reliability plot", "Confidence", "Accuracy", parts)


def answered_plot(curve: Sequence[Coverage]) -> str:
    points = [(one.min_confidence, one.coverage, one.accuracy or 0) for one in curve]
    return _curve("Accuracy against the share answered", "Answered", "Accuracy", points)


def precision_recall_plot(curve: Sequence[CurvePoint]) -> str:
    points = [(one.threshold, one.recall, one.precision) for one in curve]
    return _curve("Precision against recall", "Recall", "Precision", points)


def share_bars(bars: Sequence[tuple[object, float, Sequence[float] | None]], largest: float) -> str:
    """Each bar is a label, its share and any interval, in percent. The axis reaches `largest`."""
    step = next(step for step in (1, 2, 5, 10, 20) if 5 * step >= min(largest, 100))
    left = round(7.5 * max(len(printable(label, _LABEL_LENGTH)) for label, _, _ in bars)) + 14
    top, height = 34, 31  # As the rows of a table beside it

    def x(percent: float) -> float:
        return round(left + _SIDE * percent / (5 * step), 1)

    bottom, parts = top + height * len(bars), []
    for tick in range(0, 5 * step + 1, step):
        parts += [
            f'<path class="grid" d="M{x(tick)} {top - 6}V{bottom}"/>',
            f'<text x="{x(tick)}" y="{top - 16}" text-anchor="middle">{tick}%</text>',
        ]
    for place, (label, share, interval) in enumerate(bars):
        y = top + height * place + 15
        parts += [
            f'<text x="{left - 8}" y="{y}" text-anchor="end">{markup(label, _LABEL_LENGTH)}</text>',
            f'<rect class="right" x="{left}" y="{y - 9}" width="{x(share) - left:.1f}" '
            f'height="18"><title>{markup(label)}: {share:.1f}%</title></rect>',
        ]
        if interval:
            low, high = map(x, interval)
            parts.append(
                f'<path class="interval" d="M{low} {y}H{high}M{low} {y - 4}v8M{high} {y - 4}v8"/>'
            )
    return _svg("Each class&#39;s share", left + _SIDE + 24, bottom + 4, 12, parts)


def _curve(title: str, across: str, up: str, points: Sequence[tuple[float, float, float]]) -> str:
    """Each point is a cut, and the two figures that it gives."""
    line = " ".join(f"{_x(x)},{_y(y)}" for _, x, y in points)
    dots = (
        f'<circle class="dot" cx="{_x(x)}" cy="{_y(y)}" r="3"><title>From {cut:.3f}: '
        f"{across.lower()} {x:.1f}%, {up.lower()} {y:.1f}%</title></circle>"
        for cut, x, y in points
    )
    return _chart(title, across, up, [f'<polyline class="curve" points="{line}"/>', *dots])


def _x(percent: float) -> float:
    return round(_LEFT + _SIDE * percent / 100, 1)


def _y(percent: float) -> float:
    return round(_TOP + _SIDE * (1 - percent / 100), 1)


def _chart(title: str, across: str, up: str, marks: Sequence[str]) -> str:
    """Both axes run from 0 to 100."""
    parts = []
    for tick in range(0, 101, 20):
        parts += [
            f'<path class="grid" d="M{_x(0)} {_y(tick)}H{_x(100)}M{_x(tick)} {_y(0)}V{_y(100)}"/>',
            f'<text x="{_x(0) - 8}" y="{_y(tick)}" text-anchor="end">{tick}</text>',
            f'<text x="{_x(tick)}" y="{_y(0) + 16}" text-anchor="middle">{tick}</text>',
        ]
    parts += [
        f'<text x="{_x(50)}" y="{_y(0) + 38}" text-anchor="middle">{across} (%)</text>',
        f'<text transform="translate(10 {_y(50)}) rotate(-90)" text-anchor="middle">'
        f"{up} (%)</text>",
    ]
    return _svg(title, _LEFT + _SIDE + 16, _TOP + _SIDE + 50, 12, [*parts, *marks])


def _svg(title: str, width: int, height: int, font: int, parts: Sequence[str]) -> str:
    return (
        f'<svg role="img" aria-label="{title}" width="{width}" height="{height}" '
        f'font-size="{font}">{"".join(parts)}</svg>'
    )
