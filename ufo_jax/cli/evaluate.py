"""`ufo-jax evaluate`: a model's figures on a labelled file, beside zero-shot."""

import dataclasses
import functools
import random
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from tqdm import tqdm

from ufo_jax.cli import evaluate_spans, models, terminal
from ufo_jax.cli.output_file import check_report, replacing
from ufo_jax.cli.repeats import report_repeats, report_seen
from ufo_jax.errors import InputError, about, notice_row, notices
from ufo_jax.evaluation import tables
from ufo_jax.evaluation.report import Explanation, Results, joined_pages, render_report
from ufo_jax.evaluation.summary import Outcome, summarise
from ufo_jax.files import FileExamples, Item, Labels
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import chunks
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.task_options import Labelled, TaskOptions, lacks_labels
from ufo_jax.tasks import Classification, Entailment, Extraction, Questions, Task
from ufo_jax.tasks.classification import EXPECTED_VALUE

if TYPE_CHECKING:
    from ufo_jax import UFOEntail

_ANSWER_NOUNS = {"choice": "option", "coreference": "candidate"}
# Zero-shot asks entailment about every label of every text, at many times a fitted model's cost.
_MOST_COMPARED = 500


def run(args: Namespace) -> None:
    check_report(args.report, models.inputs(args), args.overwrite)
    options = models.task_options(args)
    found = (_of_questions if options.has_questions else _of_one_task)(args, options)
    if args.report is not None:
        with replacing("--report", args.report, args.overwrite) as page:
            page.write(found.page())
        notices.info("Wrote the report to %s", args.report)
    if args.json:
        terminal.show_json(found.figures)
    else:
        terminal.show(*found.lines)


def _of_one_task(args: Namespace, options: TaskOptions) -> Results:
    rule = models.rule_of(args)
    answering = _answering(options, rule)
    labelled, asked = _labelled(answering, answering.read_examples())
    rule.check(options.saved or asked)
    model = models.open_model(args, None if options.saved else asked)
    return _results(model, labelled, options, args.model)


def _of_questions(args: Namespace, options: TaskOptions) -> Results:
    """Each question is scored on the rows that answer it."""
    rule, read, asked = models.rule_of(args), {}, {}
    if options.saved:
        rule.check(options.saved)
    options = _answering(options, rule)
    for name, (own, examples) in options.read_by_question().items():
        with about(name):
            if examples.items:
                read[name], asked[name] = _labelled(own, examples)
            else:
                notices.warning("no row of %s answers it, so it has no figures", own.file_name)
    parts, found = (
        models.open_model(args, None if options.saved else Questions(asked)).questions_,
        {},
    )
    for name, labelled in read.items():
        with about(name):
            found[name] = _results(parts[name], labelled, options, f"{name}: {args.model}")
    rows = {number for own in read.values() for number in own.examples.row_numbers}
    return Results(
        {"n": len(rows), "questions": {name: own.figures for name, own in found.items()}},
        [line for own in found.values() for line in ("", *own.lines)][1:],
        lambda: joined_pages([own.page() for own in found.values()]),
    )


def _answering(options: TaskOptions, rule: DecisionRule) -> TaskOptions:
    return dataclasses.replace(options, saved=options.saved and rule.answering(options.saved))


def _labelled(options: TaskOptions, examples: FileExamples) -> tuple[Labelled, Task]:
    """The rows, and the task to ask the model."""
    if options.saved:
        labelled, asked = options.with_task(examples, options.saved), options.saved
    else:
        labelled, asked = _for_zero_shot(options, examples)
    report_repeats(labelled.examples, labelled.truths, options.file_name)
    return labelled, asked


def _results(model: "UFOEntail", labelled: Labelled, options: TaskOptions, name: str) -> Results:
    file, asked = options.file_name, model.task_
    report_seen(labelled.examples, asked, [row[:2] for row in model._model.examples], file)
    if isinstance(asked, Extraction):
        return evaluate_spans.results(model, labelled, name, file)
    unadapted = _baseline(model) if options.saved else None
    adapted = unadapted is not None
    outcomes = list(_outcomes(model, unadapted, labelled, file))
    values: dict[object, float] = {}
    if isinstance(asked, Classification) and asked.ordinal:
        values = dict(zip(asked.answers(), asked.values, strict=True))
    tree = asked.tree if isinstance(asked, Classification) else None
    summary = summarise(outcomes, _ANSWER_NOUNS.get(labelled.task.kind, "answer"), values, tree)
    figures = {**summary.to_json(), "skipped": labelled.examples.skipped}
    if options.saved and not adapted:  # Its own answers stood in for zero-shot's.
        figures |= {key: None for key in figures if key.startswith(("zero_shot", "gain"))}
    lines = [
        f"{name} on {file}: {tables.row_count(summary)}. Figures are in percent.",
        "",
        *terminal.aligned(tables.headline(summary, adapted), "<><"),
        "",
        *terminal.aligned(tables.by_class(summary)),
        "",
        *terminal.aligned(tables.by_threshold(summary)),
    ]
    page = functools.partial(
        render_report,
        summary,
        model=name,
        file=file,
        adapted=adapted,
        explain=functools.partial(_explanation, model),
        by_words=isinstance(asked, Classification),
    )
    return Results(figures, lines, page)


def _baseline(model: "UFOEntail") -> "UFOEntail | None":
    try:
        return model.zero_shot()
    except InputError as error:  # An export or a fast model answers without its base model.
        notices.warning("there is no zero-shot figure: %s", error)
        return None


def _explanation(model: "UFOEntail", item: object) -> Explanation:
    (answer,) = model.predict_details([item], explain=True)
    return dict(answer.get("explanation", {}))


def _for_zero_shot(options: TaskOptions, examples: FileExamples) -> tuple[Labelled, Task]:
    """The task is the one that `predict` asks, given these flags."""
    asked = options.zero_shot_task(examples.kind)
    if not lacks_labels(asked):
        with suppress(InputError):  # The file has labels of its own, or a fault named below.
            return options.with_task(examples, asked), asked
    labelled = options.with_task(examples, options.learnt_task(examples))
    if labelled.task.needs_examples():
        raise InputError(
            f"{options.file_name}: a base model cannot tell what these labels mean; evaluate "
            "a model that `ufo-jax fit` saved or, of two labels, name one with --positive LABEL"
        )
    if isinstance(asked, Entailment) and isinstance(labelled.task, Entailment):
        # Two classes would move the line between entailment and the rest.
        if asked.three_way and not labelled.task.three_way:
            notices.warning(
                "the answers neutral and contradiction both count as %r; with --positive %s, "
                "predict and evaluate choose between two answers",
                *labelled.task.answers()[::-1],
            )
            return labelled, asked
    elif not lacks_labels(asked):
        notices.warning("the file has labels with no description; give predict each with --label")
    return labelled, labelled.task


def _outcomes(
    model: "UFOEntail",
    unadapted: "UFOEntail | None",
    labelled: Labelled,
    file: str,
) -> Iterator[Outcome]:
    examples, task, truths = labelled
    rows = zip(examples.row_numbers, examples.items, truths, strict=True)

    decide = model._decider()
    drawn = set(random.Random(0).sample(range(len(truths)), min(len(truths), _MOST_COMPARED)))

    def in_files_terms(item: Item, label: Labels | None) -> Labels | None:
        return task.resolve(item, label) if label and isinstance(task, Entailment) else label

    with tqdm(total=len(truths), desc="evaluating", unit=" rows", disable=None, leave=False) as bar:
        for chunk in chunks(enumerate(rows)):
            items = {place: item for place, (_, item, _) in chunk}
            answers = baseline = _answers(model, items)
            if unadapted is not None:
                baseline = _answers(unadapted, {n: items[n] for n in items if n in drawn})
            for place, (row, item, truth) in chunk:
                answer, before = answers[place], baseline.get(place)
                if answer.get("notice"):
                    notice_row(file, row, answer["notice"])
                yield Outcome(
                    row=row,
                    item=item,
                    possible=task.answers(item),
                    truth=truth,
                    answer=in_files_terms(item, answer["label"]),
                    confidence=answer["confidence"] or 0.0,
                    zero_shot_answer=before and in_files_terms(item, before["label"]),
                    truncated=answer["truncated"],
                    expected_value=answer.get(EXPECTED_VALUE),
                    scores=decide.contested(answer) if task.fixed_answers() else None,
                    compared=before is not None,
                )
            bar.update(len(chunk))


def _answers(model: "UFOEntail", items: dict[int, Item]) -> dict[int, Json]:
    return dict(zip(items, model.predict_details(list(items.values())), strict=True))
