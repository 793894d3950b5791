"""The report's two pictures, as inline SVG."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from ufo_jax.evaluation.display import markup, printable
from ufo_jax.evaluation.figures import ReliabilityBin

_LABEL_LENGTH = 36
_ROOMY_UP_TO = 12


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
    left, top, side = 56, 16, 280

    def x(percent: float) -> float:
        return round(left + side * percent / 100, 1)

    def y(percent: float) -> float:
        return round(top + side * (1 - percent / 100), 1)

    parts = []
    for tick in range(0, 101, 20):
        parts += [
            f'<path class="grid" d="M{x(0)} {y(tick)}H{x(100)}M{x(tick)} {y(0)}V{y(100)}"/>',
            f'<text x="{x(0) - 8}" y="{y(tick)}" text-anchor="end">{tick}</text>',
            f'<text x="{x(tick)}" y="{y(0) + 16}" text-anchor="middle">{tick}</text>',
        ]
    parts += [
        f'<path class="ideal" d="M{x(0)} {y(0)}L{x(100)} {y(100)}"/>',
        f'<text x="{x(50)}" y="{y(0) + 38}" text-anchor="middle">Confidence (%)</text>',
        f'<text transform="translate(10 {y(50)}) rotate(-90)" text-anchor="middle">'
        "Accuracy (%)</text>",
    ]
    fullest = max(entry.rows for entry in bins)
    parts += [
        f'<circle class="dot" cx="{x(entry.confidence)}" cy="{y(entry.accuracy)}" '
        f'r="{3 + 9 * (entry.rows / fullest) ** 0.5:.1f}"><title>{entry.rows} rows: confidence '
        f"{entry.confidence:.1f}%, accuracy {entry.accuracy:.1f}%</title></circle>"
        for entry in bins
    ]
    return _svg("Reliability plot", left + side + 16, top + side + 50, 12, parts)


def _svg(title: str, width: int, height: int, font: int, parts: Sequence[str]) -> str:
    return (
        f'<svg role="img" aria-label="{title}" width="{width}" height="{height}" '
        f'font-size="{font}">{"".join(parts)}</svg>'
    )
