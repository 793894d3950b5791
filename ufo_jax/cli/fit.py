"""`ufo-jax fit`: adapt a model to a file of examples, and save it."""

import shlex
from argparse import Namespace
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import ufo_jax
from ufo_jax.cli import terminal
from ufo_jax.cli.labelled import naming_rows, read_labelled
from ufo_jax.cli.row_notices import RowNotices
from ufo_jax.errors import InputError, notices
from ufo_jax.experiments import flags
from ufo_jax.files import Item, open_items
from ufo_jax.tasks import Classification, Task

if TYPE_CHECKING:
    from ufo_jax import UFOEntail
    from ufo_jax.fitting.review import Review


def run(args: Namespace) -> None:
    examples, task, truths = read_labelled(args)
    unlabelled = None if args.unlabelled is None else list(_unlabelled(args, task))
    # After the file is checked, so that a mistake in it does not wait for jax.
    from ufo_jax.saving import check_destination

    check_destination(args.out)
    settings = flags.given(args, ("seed", "k", "steps", "max_length", "precision"))
    model = ufo_jax.UFOEntail(task, model=args.model, fast=args.fast, **settings)
    model._rows_checked = True
    with naming_rows(args, examples):
        model.fit(examples.items, truths, unlabelled=unlabelled)
    model._columns = flags.columns(args)
    save_and_report(args, model, args.out, examples.row_numbers, keep_examples=not args.no_examples)


def _unlabelled(args: Namespace, task: Task) -> Iterator[Item]:
    if args.unlabelled == "-" == args.file:
        raise InputError("FILE and --unlabelled cannot both be standard input; name a file")
    # --column holds where this file has such columns too; it may well be plain text.
    options = flags.reading(args) | {"task": task, "columns": {}, "remembered": flags.columns(args)}
    with (
        open_items(args.unlabelled, labelled=False, **options) as stream,  # type: ignore[arg-type]
        RowNotices(args.unlabelled) as unusable,
    ):
        for row in stream:
            if row.item is None:
                unusable.add(row.number, str(row.problem))
            else:
                yield row.item


def save_and_report(
    args: Namespace, model: "UFOEntail", out: str, rows: Sequence[int], *, keep_examples: bool
) -> None:
    """`rows` are those of the examples that were just given."""
    try:
        model.save(out, examples=keep_examples)
    except InputError as error:
        if isinstance(error.__cause__, OSError):  # The system failed; the user made no mistake.
            raise OSError(str(error)) from None
        raise
    task, review = model.task_, getattr(model, "review_", None)
    doubtful = [
        {"row": rows[place], "label": label, "likelier": likelier}
        for place, label, likelier, _ in (review.doubtful if review and rows else ())
    ]
    for one in doubtful:
        notices.warning(
            "%s, row %d is labelled %r, but looks like %r; check it",
            *(flags.file_name(args), *one.values()),
        )
    if args.json:
        template = task.template if isinstance(task, Classification) else None
        saved = {"out": out, "task": task.kind, "template": template, "doubtful": doubtful}
        terminal.show_json(saved | (_figures(review) if review else {}))
        return
    terminal.show(
        f"Saved the {task.kind} model in {out}. "
        f"Use it with: ufo-jax predict {shlex.quote(out)} FILE",
        *(_lines(review) if review else ()),
    )


def _figures(review: "Review") -> dict[str, object]:
    accuracy, interval = review.estimate
    return {
        "examples": review.examples,
        "estimate": round(100 * accuracy, 2),
        "estimate_interval": [round(100 * end, 2) for end in interval],
        "zero_shot_estimate": round(100 * review.zero_shot, 2),
        "confused": [
            {"label": label, "taken_for": other, "examples": count}
            for label, other, count in review.confused
        ],
    }


def _lines(review: "Review") -> Iterator[str]:
    accuracy, (low, high) = review.estimate
    yield (
        f"Estimated accuracy: {accuracy:.0%} (90% interval {low:.0%} to {high:.0%}), from "
        f"{review.examples} held-out examples. Zero-shot: {review.zero_shot:.0%}."
    )
    if review.confused:
        confused = (f"{one} as {other} ({count})" for one, other, count in review.confused)
        yield f"Confused: {', '.join(confused)}."
