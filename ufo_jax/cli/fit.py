"""`ufo-jax fit`: adapt a model to a file of examples, and save it."""

import dataclasses
import shlex
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import ufo_jax
from ufo_jax.cli import models, terminal
from ufo_jax.cli.model_output import check_model_output, refuse_loss
from ufo_jax.cli.repeats import report_repeats
from ufo_jax.errors import InputError, about, notice_row, notices
from ufo_jax.files import Item, open_items
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Review, StoredExample
from ufo_jax.inference.rule import FLAGS
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.folder import features_file
from ufo_jax.store.manifest import is_saved_model
from ufo_jax.store.privacy import SAVE_THEM, refuse_exposure
from ufo_jax.task_options import TaskOptions, given
from ufo_jax.tasks import Classification, Task

if TYPE_CHECKING:
    from ufo_jax import UFOEntail


def run(args: Namespace) -> None:
    options = TaskOptions.of(vars(args))
    examples, task, truths = options.read_labelled()
    report_repeats(examples, truths, options.file_name)
    unlabelled = read_unlabelled(args, options, task)
    check_model_output(
        args.out, [args.file, args.unlabelled, args.model and models.own_folder(args.model)]
    )

    def refuse_to_lose_work() -> None:
        if not args.overwrite:
            refuse_loss(args.out, zip(examples.items, truths, strict=True))

    refuse_to_lose_work()
    if args.no_examples:  # Saving would refuse them too, but only after the fit.
        kept = [StoredExample("", "", *one) for one in zip(truths, examples.items, strict=True)]
        refuse_exposure(task, kept, SAVE_THEM)
    settings = given(vars(args), ("seed", "k", "steps", "max_length", "precision", *FLAGS))
    model = ufo_jax.UFOEntail(task, model=args.model, fast=args.fast, **settings)
    model._rows_checked = True
    if is_saved_model(args.out):  # The model that this one replaces has read most of these texts.
        model._features = FeatureStore(features_file(args.out))
    with options.naming_rows(examples):
        model.fit(examples.items, truths, unlabelled=unlabelled)
    refuse_to_lose_work()  # Again: examples may have been added while the model was at work.
    model._columns = options.columns
    rows = examples.row_numbers
    save_and_report(args, options, model, args.out, rows, keep_examples=not args.no_examples)


def read_unlabelled(args: Namespace, options: TaskOptions, task: Task) -> list[Item] | None:
    if args.unlabelled is None:
        return None
    if args.unlabelled == "-" == args.file:
        raise InputError("FILE and --unlabelled cannot both be standard input; name a file")
    # --column holds where this file has such columns too; it may well be plain text.
    columns = {**(options.saved_columns or {}), **options.columns}
    reading = dataclasses.replace(options, saved=task, column=None, saved_columns=columns).reading()
    items = []
    with open_items(args.unlabelled, labelled=False, **reading) as stream:
        for row in stream:
            if row.item is None:
                notice_row(args.unlabelled, row.number, row.problem)
            else:
                items.append(row.item)
    return items


def save(model: "UFOEntail", out: str, *, keep_examples: bool) -> None:
    try:
        model.save(out, examples=keep_examples)
    except InputError as error:
        if isinstance(error.__cause__, OSError):  # The system failed; the user made no mistake.
            raise OSError(str(error)) from None
        raise


def save_and_report(
    args: Namespace,
    options: TaskOptions,
    model: "UFOEntail",
    out: str,
    rows: Sequence[int],
    *,
    keep_examples: bool = True,
    before: Sequence[FittedModel] = (),
) -> None:
    """`rows` are those of the examples just given. A model from `before` has not read them."""
    save(model, out, keep_examples=keep_examples)

    def findings(own: FittedModel) -> Json:
        return _findings(own, options.file_name, () if own in before else rows)

    whole, found, lines = model._whole, {}, list[str]()
    if isinstance(whole, FittedModel):
        found, lines = findings(whole), list(_lines(whole))
    else:
        for name, own in whole.models.items():
            with about(name):
                found[name] = findings(own)
            lines += (f"{name}: {line}" for line in _lines(own))
        found = {"task": whole.task.kind, "questions": found}
    if args.json:
        terminal.show_json({"out": out, **found})
        return
    terminal.show(
        f"Saved the {whole.task.kind} model in {out}. "
        f"Use it with: ufo-jax predict {shlex.quote(out)} FILE",
        *lines,
    )


def _findings(model: FittedModel, file: str, rows: Sequence[int]) -> Json:
    task, review = model.task, model.review
    doubtful = [
        {"row": rows[place], "label": label, "likelier": likelier}
        for place, label, likelier, _ in (review.doubtful if review and rows else ())
    ]
    for doubt in doubtful:
        notices.warning(
            "%s, row %d is labelled %r, but looks like %r; check it", file, *doubt.values()
        )
    template = task.template if isinstance(task, Classification) else None
    found = {"task": task.kind, "template": template, "doubtful": doubtful}
    return found | (_figures(review) if review else {})


def _figures(review: Review) -> dict[str, object]:
    accuracy, interval = review.estimate
    return {
        "examples": review.examples,
        "estimate": round(100 * accuracy, 2),
        "estimate_interval": [round(100 * end, 2) for end in interval],
        "zero_shot_estimate": review.zero_shot and round(100 * review.zero_shot, 2),
        "confused": [
            {"label": label, "taken_for": other, "examples": count}
            for label, other, count in review.confused
        ],
    }


def _lines(model: FittedModel) -> Iterator[str]:
    if not (review := model.review):
        return
    metric = "accuracy" if model.task.answer_field == "label" else "F1"
    accuracy, (low, high) = review.estimate
    yield (
        f"Estimated {metric}: {accuracy:.0%} (90% interval {low:.0%} to {high:.0%}), from "
        f"{review.examples} held-out examples."
        + ("" if review.zero_shot is None else f" Zero-shot: {review.zero_shot:.0%}.")
    )
    if review.confused:
        confused = (f"{one} as {other} ({count})" for one, other, count in review.confused)
        yield f"Confused: {', '.join(confused)}."
