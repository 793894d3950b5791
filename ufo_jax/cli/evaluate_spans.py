"""`ufo-jax evaluate` for extraction."""

from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from tqdm import tqdm

from ufo_jax.cli import models, terminal
from ufo_jax.cli.output_file import replacing
from ufo_jax.errors import notice_row, notices
from ufo_jax.evaluation.span_report import render_span_report
from ufo_jax.evaluation.spans import SpanOutcome, summarise_spans
from ufo_jax.task_options import Labelled
from ufo_jax.tasks.spans import Spans

if TYPE_CHECKING:
    from ufo_jax import UFOEntail


def run(args: Namespace, model: "UFOEntail", labelled: Labelled, file: str) -> None:
    summary = summarise_spans(list(_outcomes(model, labelled, file)))
    if args.report is not None:
        with replacing("--report", args.report, args.overwrite) as page:
            page.write(render_span_report(summary, model=args.model, file=file))
        notices.info("Wrote the report to %s", args.report)
    if args.json:
        terminal.show_json(summary.to_json() | {"skipped": labelled.examples.skipped})
        return
    terminal.show(
        f"{args.model} on {file}: {summary.n:,} labelled row(s). Figures are in percent.",
        "",
        *terminal.aligned(summary.headline, "<><"),
        "",
        *terminal.aligned(summary.by_class),
        "",
        *terminal.aligned(summary.by_threshold),
    )


def _outcomes(model: "UFOEntail", labelled: Labelled, file: str) -> Iterator[SpanOutcome]:
    examples, _, truths = labelled
    with tqdm(total=len(truths), desc="evaluating", unit=" rows", disable=None, leave=False) as bar:
        for chunk in models.chunks(zip(examples.row_numbers, examples.items, truths, strict=True)):
            answers = model.predict_details([text for _, text, _ in chunk])
            for (row, text, truth), answer in zip(chunk, answers, strict=True):
                if "notice" in answer:
                    notice_row(file, row, answer["notice"])
                yield SpanOutcome(row, str(text), cast(Spans, truth), answer["spans"])
            bar.update(len(chunk))
