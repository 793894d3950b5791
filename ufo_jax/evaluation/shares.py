"""The figures of `count`, as a table and as a page."""

from typing import Any

from ufo_jax.evaluation import plots
from ufo_jax.evaluation.display import markup, printable
from ufo_jax.evaluation.report import html_table, whole_page
from ufo_jax.evaluation.tables import Table

Figures = dict[str, Any]  # As `count --json` prints them, of a file or of one group
_GROUP_LENGTH = 60


def classes_of(figures: Figures) -> list[tuple[Any, Figures]]:
    """In a hierarchy, the parents' totals come first."""
    parents = [(f"{name} (all)", own) for name, own in figures.get("parents", {}).items()]
    return [*parents, *figures["classes"].items()]


def sections(figures: Figures, by: str | None) -> list[tuple[str, Figures]]:
    """Each table's heading and figures. That of a lone question's rows is empty."""
    found = []
    for name, whole in figures.get("questions", {"": figures}).items():
        found.append((name, whole))
        for group, own in whole.get("groups", {}).items():
            title = f"{by} {printable(group, _GROUP_LENGTH) or '(empty)'}"
            found.append((f"{name}, {title}" if name else title, own))
    return found


def table(figures: Figures) -> Table:
    classes = classes_of(figures)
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
    if "questions" in figures:
        return parts[0]
    if figures["sample"] is not None:
        size = figures["sample"]
        parts.append(f"corrected by a sample of {size:,}" if size else "none of them in the sample")
    if figures["unanswered"]:
        parts.append(f"{figures['unanswered']:,} with no answer in the raw counts")
    if figures.get("skipped"):
        parts.append(f"{figures['skipped']:,} more skipped")
    return ", ".join(parts)


def render_report(figures: Figures, title: str, by: str | None) -> str:
    found = sections(figures, by)
    # One scale for all charts, so that groups can be compared by eye.
    largest = max(
        max(own["share_interval"] or [own["share"]])
        for _, part in found
        for _, own in classes_of(part)
    )
    charts = (_chart(heading or "All rows", part, largest) for heading, part in found)
    return whole_page(markup(title), row_count(figures), "\n".join(charts))


def _chart(heading: str, figures: Figures, largest: float) -> str:
    classes, note = classes_of(figures), f"{row_count(figures)}."
    if figures["sample"] is None:
        note += " These are the model's raw counts, which its errors may bias."
    elif figures["sample"]:
        note += " Lines are the 90% intervals."
    bars = [(label, own["share"], own["share_interval"]) for label, own in classes]
    return (
        f'<section><h2>{markup(heading)}</h2><p>{markup(note)}</p><div class="beside">'
        f"<div>{plots.share_bars(bars, largest)}</div><div>{html_table(table(figures))}</div>"
        "</div></section>"
    )
