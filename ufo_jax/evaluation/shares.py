"""The figures of `count`, as a table and as a page."""

from typing import Any

from ufo_jax.evaluation import plots
from ufo_jax.evaluation.display import markup, printable
from ufo_jax.evaluation.report import html_table, whole_page
from ufo_jax.evaluation.tables import Table

Figures = dict[str, Any]  # As `count --json` prints them, of a file or of one group
_GROUP_LENGTH = 60


def table(figures: Figures) -> Table:
    classes = figures["classes"].items()
    if figures["sample"] is None:
        raw = [[label, f"{own['share']:.1f}", own["raw_count"]] for label, own in classes]
        return [["Class", "Raw share", "Raw count"], *raw]
    return [["Class", "Share", "90% interval", "Raw share", "Raw count"]] + [
        [label, f"{own['share']:.1f}", "{:.1f} to {:.1f}".format(*own["share_interval"])]
        + [f"{own['raw_share']:.1f}", own["raw_count"]]
        for label, own in classes
    ]


def row_count(figures: Figures) -> str:
    parts = [f"{figures['n']:,} {'row' if figures['n'] == 1 else 'rows'}"]
    if figures["sample"] is not None:
        size = figures["sample"]
        parts.append(f"corrected by a sample of {size:,}" if size else "none of them in the sample")
    if figures["unanswered"]:
        parts.append(f"{figures['unanswered']:,} with no answer in the raw counts")
    if figures.get("skipped"):
        parts.append(f"{figures['skipped']:,} more skipped")
    return ", ".join(parts)


def group_title(column: str, group: str) -> str:
    return f"{column} {printable(group, _GROUP_LENGTH) or '(empty)'}"


def render_report(figures: Figures, title: str, by: str | None) -> str:
    if figures["sample"] is None:
        note = "These are the model's raw counts, which its errors may bias."
    else:
        note = "Bars are corrected for the model's errors. Lines are their 90% intervals."
    groups = figures.get("groups", {})
    # One scale for all charts, so that groups can be compared by eye.
    largest = max(
        max(own["share_interval"] or [own["share"]])
        for part in (figures, *groups.values())
        for own in part["classes"].values()
    )
    sections = [_section("All rows", note, figures, largest)]
    for group, own in groups.items():
        sections.append(_section(group_title(by or "", group), f"{row_count(own)}.", own, largest))
    return whole_page(markup(title), row_count(figures), "\n".join(sections))


def _section(heading: str, note: str, figures: Figures, largest: float) -> str:
    classes = figures["classes"].items()
    bars = [(label, own["share"], own["share_interval"]) for label, own in classes]
    return (
        f'<section><h2>{markup(heading)}</h2><p>{markup(note)}</p><div class="beside">'
        f"<div>{plots.share_bars(bars, largest)}</div><div>{html_table(table(figures))}</div>"
        "</div></section>"
    )
