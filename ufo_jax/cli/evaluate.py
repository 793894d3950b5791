"""`ufo-jax evaluate`: a model's figures on a labelled file, beside zero-shot."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from ufo_jax.cli import flags, models, terminal
from ufo_jax.cli.labelled import Labelled, read_labelled
from ufo_jax.cli.output_file import check_output, replacing
from ufo_jax.cli.row_notices import RowNotices
from ufo_jax.errors import InputError, notices
from ufo_jax.evaluation import tables
from ufo_jax.evaluation.report import render_report
from ufo_jax.evaluation.summary import Outcome, summarise

if TYPE_CHECKING:
    from ufo_jax import UFOEntail

_ANSWER_NOUNS = {"choice": "option", "coreference": "candidate"}


def run(args: Namespace) -> None:
    file = flags.file_name(args)
    if args.report is not None:
        check_output("--report", args.report, [args.file, args.descriptions])
        if Path(args.report).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--report {args.report}: the report is a page; end it in .html")
    saved_task = models.saved_task(args)
    adapted = saved_task is not None
    labelled = read_labelled(args, saved_task)
    model = models.open_model(args, labelled.task, saved=adapted)
    outcomes = list(_outcomes(model, labelled, file, adapted))
    summary = summarise(outcomes, _ANSWER_NOUNS.get(labelled.task.kind, "answer"))

    if args.report is not None:
        with replacing(args.report) as page:
            page.write(render_report(summary, model=args.model, file=file, adapted=adapted))
        notices.info("Wrote the report to %s", args.report)
    if args.json:
        terminal.show_json({**summary.to_json(), "skipped": labelled.examples.skipped})
        return
    terminal.show(
        f"{args.model} on {file}: {tables.row_count(summary)}. Figures are in percent.",
        "",
        *terminal.aligned(tables.headline(summary, adapted), "<><"),
        "",
        *terminal.aligned(tables.by_class(summary)),
        "",
        *terminal.aligned(tables.by_threshold(summary)),
    )


def _outcomes(
    model: "UFOEntail", labelled: Labelled, file: str, adapted: bool
) -> Iterator[Outcome]:
    examples, task, truths = labelled
    rows = zip(examples.row_numbers, examples.items, truths, strict=True)
    unadapted = model.zero_shot() if adapted else None
    with (
        RowNotices(file) as unusable,
        tqdm(total=len(truths), desc="evaluating", unit=" rows", disable=None, leave=False) as bar,
    ):
        for chunk in models.chunks(rows):
            items = [item for _, item, _ in chunk]
            answers = model.predict_details(items)
            baseline = answers if unadapted is None else unadapted.predict_details(items)
            for (row, item, truth), answer, before in zip(chunk, answers, baseline, strict=True):
                if answer.get("notice"):
                    unusable.add(row, answer["notice"])
                yield Outcome(
                    row=row,
                    item=item,
                    possible=task.answers(item),
                    truth=truth,
                    answer=answer["label"],
                    confidence=answer["confidence"] or 0.0,
                    zero_shot_answer=before["label"],
                    truncated=answer["truncated"],
                )
            bar.update(len(chunk))
