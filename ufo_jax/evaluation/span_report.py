"""The report's page for extraction: spans in their texts."""

from collections.abc import Mapping

from ufo_jax.evaluation import plots
from ufo_jax.evaluation.display import markup
from ufo_jax.evaluation.report import fill_page, html_table
from ufo_jax.evaluation.spans import SpanOutcome, SpanSummary
from ufo_jax.tasks.spans import Span

_ERRORS_SHOWN = 25
_CONFUSIONS_SHOWN = 10
_CONTEXT = 120  # Characters on each side of a span


def render_span_report(summary: SpanSummary, *, model: str, file: str) -> str:
    mixed_up = [[*pair, count] for pair, count in summary.confusion.most_common(_CONFUSIONS_SHOWN)]
    return fill_page(
        summary.headline,
        title=f"{markup(model)} on {markup(file)}",
        rows=f"{summary.n:,} labelled {'row' if summary.n == 1 else 'rows'}",
        classes=html_table(summary.by_class),
        confusion=html_table([["True label", "Answer", "Spans"], *mixed_up], 2)
        if mixed_up
        else "<p>No span has the right words and the wrong label.</p>",
        reliability=plots.reliability_plot(summary.reliability) if summary.reliability else "",
        thresholds=html_table(summary.by_threshold),
        errors=_errors(summary.errors),
    )


def _errors(errors: list[SpanOutcome]) -> str:
    if not errors:
        return "<p>Every row is right.</p>"
    rows = ""
    for error in errors[:_ERRORS_SHOWN]:
        true, found = error.sets  # Side by side, since a wrong span may overlap a true one.
        sides = (
            _marked(error.text, {one: "found" if one in other else fault for one in own})
            for own, other, fault in ((true, found, "missed"), (found, true, "extra"))
        )
        cells = "".join(f'<td class="item">{side}</td>' for side in sides)
        rows += f'<tr><td class="number">{error.row}</td>{cells}</tr>'
    return (
        f"<p>{min(len(errors), _ERRORS_SHOWN)} of {len(errors):,}, the worst first. Spans are "
        '<mark class="found">right</mark>, <mark class="missed">missed</mark> or '
        '<mark class="extra">wrongly found</mark>.</p><table><thead><tr><th class="number">Row</th>'
        f"<th>True spans</th><th>Answer</th></tr></thead><tbody>{rows}</tbody></table>"
    )


def _marked(text: str, kinds: Mapping[Span, str]) -> str:
    page, done = "", 0
    for span in sorted(kinds, key=lambda span: span.start):
        words, label = markup(text[span.start : span.end]), markup(span.label)
        page += _between(text[done : span.start])
        page += f'<mark class="{kinds[span]}">{words} <small>{label}</small></mark>'
        done = max(done, span.end)  # Two fields may share words.
    return page + _between(text[done:])


def _between(text: str) -> str:
    return markup(text if len(text) < 3 * _CONTEXT else f"{text[:_CONTEXT]} […] {text[-_CONTEXT:]}")
