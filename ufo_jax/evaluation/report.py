"""One self-contained HTML page: no script, and nothing fetched."""

from collections.abc import Callable, Mapping, Sequence
from importlib import resources
from string import Template
from typing import Any, NamedTuple

from ufo_jax.evaluation import plots, tables
from ufo_jax.evaluation.display import item_fields, markup
from ufo_jax.evaluation.summary import NO_ANSWER, Outcome, Summary

_ERRORS_SHOWN = 25
_CONFUSIONS_SHOWN = 10
_WORDS_SHOWN = 3
_CURVES_SHOWN = 200
_FIELD_LENGTH = 600
_DOCUMENTS = ("premise", "context", "text")
Explanation = Mapping[str, Any]  # As `--explain` gives it
Explain = Callable[[object], Explanation]


class Results(NamedTuple):
    """What `evaluate` found, in each form that it can give."""

    figures: dict[str, Any]
    lines: Sequence[str]
    page: Callable[[], str]


def render_report(
    summary: Summary,
    *,
    model: str,
    file: str,
    adapted: bool,
    explain: Explain = lambda _: {},
    by_words: bool = False,
) -> str:
    """`by_words` says that an explanation names the words that decided."""
    return fill_page(
        tables.headline(summary, adapted),
        title=f"{markup(model)} on {markup(file)}",
        rows=tables.row_count(summary),
        classes=html_table(tables.by_class(summary)) + _curves(summary),
        confusion=_confusion(summary),
        reliability=plots.reliability_plot(summary.reliability)
        + plots.answered_plot(summary.answered_curve),
        thresholds=html_table(tables.by_threshold(summary)),
        errors=_errors(summary.errors, explain, by_words),
    )


def fill_page(headline: tables.Table, **parts: str) -> str:
    cards = (
        f"<div><span>{name}</span><strong>{figure}</strong><small>{markup(remark)}</small></div>"
        for name, figure, remark in headline
    )
    body = _template("report.html").substitute(parts, headline="".join(cards))
    return whole_page(parts["title"], parts["rows"], body)


def whole_page(title: str, rows: str, body: str) -> str:
    """Each part is markup already."""
    return _template("page.html").substitute(title=title, rows=rows, body=body)


def joined_pages(pages: Sequence[str]) -> str:
    """Several of our pages as one, under the title of the first."""
    head, opening, _ = pages[0].partition("<body>")
    bodies = (page.partition(opening)[2].rpartition("</body>")[0] for page in pages)
    return f"{head}{opening}{'<br>'.join(bodies)}</body>\n</html>\n"


def _template(name: str) -> Template:
    return Template(resources.files("ufo_jax.evaluation").joinpath(name).read_text("utf-8"))


def html_table(table: tables.Table, text_columns: int = 1) -> str:
    def row(cells: Sequence[object], tag: str) -> str:
        openings = [tag] * text_columns + [f'{tag} class="number"'] * (len(cells) - text_columns)
        return "".join(
            f"<{opening}>{markup(cell)}</{tag}>"
            for opening, cell in zip(openings, cells, strict=True)
        )

    body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in table[1:])
    return f"<table><thead><tr>{row(table[0], 'th')}</tr></thead><tbody>{body}</tbody></table>"


def _curves(summary: Summary) -> str:
    if not (shown := list(summary.curves.items())[:_CURVES_SHOWN]):
        return ""
    charts = "".join(
        f"<div><h3>{markup(label, 36)}</h3>{plots.precision_recall_plot(curve)}</div>"
        for label, curve in shown
    )
    return (
        f"<p>Precision against recall, for the {len(shown)} commonest classes. Point at a dot to "
        f'see its <code>--threshold</code>.</p><div class="beside">{charts}</div>'
    )


def _confusion(summary: Summary) -> str:
    if summary.multi_label:
        return "<p>Rows have several labels, so there is no matrix: see the classes below.</p>"
    labels = [entry.label for entry in summary.classes]
    if NO_ANSWER not in labels and any(answer == NO_ANSWER for _, answer in summary.confusion):
        labels.append(NO_ANSWER)
    mixed_up = [[*pair, n] for pair, n in summary.confusion.most_common() if pair[0] != pair[1]]
    commonest: tables.Table = [["True label", "Answer", "Rows"], *mixed_up[:_CONFUSIONS_SHOWN]]
    return (
        "<p>True labels run down, answers across. Shading is the share of the row.</p>"
        f'<div class="beside"><div>{plots.confusion_matrix(labels, summary.confusion)}</div>'
        + (f"<div><h3>Commonest mix-ups</h3>{html_table(commonest, 2)}</div>" if mixed_up else "")
        + "</div>"
    )


def _errors(errors: list[Outcome], explain: Explain, by_words: bool) -> str:
    if not errors:
        return "<p>Every row is right.</p>"
    rows = "".join(
        f'<tr><td class="number">{error.row}</td>'
        f'<td class="item">{_item(error.item, explain, by_words)}</td>'
        f"<td>{markup(error.truth)}</td>"
        f"<td>{NO_ANSWER if error.answer is None else markup(error.answer)}</td>"
        f'<td class="number">{error.confidence:.2f}</td></tr>'
        for error in errors[:_ERRORS_SHOWN]
    )
    return (
        f"<p>{min(len(errors), _ERRORS_SHOWN)} of {len(errors):,}, the most confident first.</p>"
        '<table><thead><tr><th class="number">Row</th><th>Item</th><th>True label</th>'
        f'<th>Answer</th><th class="number">Confidence</th></tr></thead><tbody>{rows}</tbody>'
        "</table>"
    )


def _deciding(words: Sequence[Mapping[str, Any]]) -> str:
    marked = (f"<mark>{markup(one['words'], _FIELD_LENGTH)}</mark>" for one in words[:_WORDS_SHOWN])
    return f"<br><small>decided by</small> {' '.join(marked)}" if words else ""


def _item(item: object, explain: Explain, by_words: bool) -> str:
    """A text too long to show gives way to the passages that decided the answer."""
    fields = item_fields(item)
    shown = {role: markup(value, _FIELD_LENGTH) for role, value in fields.items()}
    role = next((role for role in _DOCUMENTS if len(str(fields.get(role))) > _FIELD_LENGTH), None)
    found = explain(item) if role or by_words else {}
    cited = found.get("sentences") or list(filter(None, [found.get("passage")]))
    if role and cited:
        passages = (markup(passage, 4 * _FIELD_LENGTH) for passage in cited)
        shown[role] = f"<small>(cited)</small> {' […] '.join(passages)}"
    if len(shown) > 1:
        shown = {role: f"<small>{markup(role)}</small> {text}" for role, text in shown.items()}
    return "<br>".join(shown.values()) + _deciding(found.get("words", ()))
