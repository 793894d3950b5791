"""`ufo-jax calibrate`: set a saved model's decision rule by a labelled sample of real traffic."""

import dataclasses
from argparse import Namespace

from ufo_jax.cli import models, terminal
from ufo_jax.cli.fit import save
from ufo_jax.cli.model_output import check_model_output, refuse_loss, replaces_another
from ufo_jax.cli.repeats import report_seen
from ufo_jax.errors import InputError, about
from ufo_jax.fitting.traffic import Expectation, Rate, Targets
from ufo_jax.inference.rule import ByLabel, DecisionRule, split_by_question
from ufo_jax.tasks import Questions, Task


def run(args: Namespace) -> None:
    options = models.task_options(args)
    if not (task := options.saved):
        raise InputError(f"{args.model} is not a saved model; give the folder that fit saved")
    rule, out = models.rule_of(args), args.out or args.model
    _check_targets(task, rule, args.target_precision, args.target_recall, args.thresholds)
    is_another = replaces_another(args.model, args.out, args.overwrite)
    examples, _, truths = dataclasses.replace(options, saved=rule.answering(task)).read_labelled()
    model = models.open_model(args)
    model._writable_origin("calibrate")
    check_model_output(out, [args.file])
    report_seen(examples, task, [one[:2] for one in model._whole.examples], options.file_name)
    with options.naming_rows(examples):
        model.calibrate(
            examples.items, truths, precision=args.target_precision, recall=args.target_recall
        )
    if is_another:
        own = [(example.item, example.label) for example in model._whole.examples]
        refuse_loss(out, own, model._rule)
    save(model, out, keep_examples=True)
    found = model.expected_
    if isinstance(found, Expectation):
        figures, lines = _figures(found), _lines(found)
    else:
        figures = {"questions": {name: _figures(own) for name, own in found.items()}}
        lines = [line for name, own in found.items() for line in ("", f"{name}:", *_lines(own))]
    if args.json:
        terminal.show_json({"out": out, "n": len(truths), **figures})
        return
    terminal.show(
        f"Calibrated on {len(truths):,} rows, and saved in {out}. Expect, with 90% intervals:",
        *lines,
    )


def _check_targets(task: Task, rule: DecisionRule, *given: ByLabel | None) -> None:
    """`given` are the precisions, the recalls and the thresholds."""
    if isinstance(task, Questions):
        split = [split_by_question(task, values, "a target") for values in given]
        for name, own in rule.by_question(task).items():
            if any(asked := [values[name] for values in split]):
                with about(name):
                    _check_targets(task.questions[name], own, *asked)
        return
    targets = Targets(*given[:2]).placed(task, rule)
    stated = rule.placed(task, given[2], "--threshold")
    if both := [place for own in targets.values() for place in own if place in stated]:
        raise InputError(
            f"a target sets the threshold of {rule.labels(task)[both[0]]!r}, and so does "
            "--threshold; keep one"
        )


def _lines(found: Expectation) -> list[str]:
    header = ["Class", "Share", "Threshold", "Precision", "Recall"]
    rows = [
        [
            one.label,
            "-" if one.share is None else f"{one.share:.1%}",
            "-" if one.threshold is None else f"{one.threshold:.3g}",
            *map(_shown, (one.precision, one.recall)),
        ]
        for one in found.labels
    ]
    return [
        f"{_shown(found.answered)} answered, and {_shown(found.accuracy)} of those right."
        if found.answered
        else f"{_shown(found.accuracy)} of what is found right.",
        *(["", *terminal.aligned([header, *rows])] if rows else ()),
    ]


def _shown(rate: Rate | None) -> str:
    return "{:.0%} ({:.0%} to {:.0%})".format(rate.value, *rate.interval) if rate else "-"


def _figures(found: Expectation) -> dict[str, object]:
    classes = [
        {"label": one.label, "share": one.share, "threshold": one.threshold}
        | _percent(precision=one.precision, recall=one.recall)
        for one in found.labels
    ]
    return _percent(answered=found.answered, accuracy=found.accuracy) | {"classes": classes}


def _percent(**rates: Rate | None) -> dict[str, object]:
    figures: dict[str, object] = {}
    for name, rate in rates.items():
        figures[name] = rate and round(100 * rate.value, 2)
        figures[f"{name}_interval"] = rate and [round(100 * end, 2) for end in rate.interval]
    return figures
