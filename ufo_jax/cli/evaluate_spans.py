"""`ufo-jax evaluate` for extraction and fields."""

from typing import TYPE_CHECKING

from tqdm import tqdm

from ufo_jax.cli import terminal
from ufo_jax.errors import notice_row
from ufo_jax.evaluation.report import Results
from ufo_jax.evaluation.span_report import render_span_report
from ufo_jax.evaluation.spans import SpanOutcome, summarise_spans
from ufo_jax.inference.extraction import propose
from ufo_jax.inference.span_records import record_of
from ufo_jax.task_options import Labelled
from ufo_jax.tasks import Extraction

if TYPE_CHECKING:
    from ufo_jax import UFOEntail


def results(model: "UFOEntail", labelled: Labelled, name: str, file: str) -> Results:
    (examples, _, truths), task, outcomes = labelled, model.task_, []
    assert isinstance(task, Extraction)
    fitted, rule = model._model, model._rule
    rows = zip(examples.row_numbers, examples.items, truths, strict=True)
    bar = tqdm(rows, "evaluating", len(truths), unit=" rows", disable=None, leave=False)
    for (row, item, truth), found in zip(bar, propose(fitted, examples.items), strict=True):
        if "notice" in (record := record_of(fitted, found, rule)):
            notice_row(file, row, record["notice"])
        redacts = task.kind == Extraction.kind
        masked = record_of(fitted, found, rule, redacted=True)["spans"] if redacts else None
        outcomes.append(SpanOutcome(row, str(item), *task.as_spans(item, truth, record), masked))
    summary = summarise_spans(outcomes, task.answer_field)
    lines = [
        f"{name} on {file}: {summary.n:,} labelled row(s). Figures are in percent.",
        "",
        *terminal.aligned(summary.headline, "<><"),
        "",
        *terminal.aligned(summary.by_class),
        "",
        *terminal.aligned(summary.by_threshold),
    ]
    figures = summary.to_json() | {"skipped": examples.skipped}
    return Results(figures, lines, lambda: render_span_report(summary, model=name, file=file))
