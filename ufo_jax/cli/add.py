"""`ufo-jax add`: more examples, or new classes, for a saved model."""

from argparse import Namespace

import ufo_jax
from ufo_jax.cli import models
from ufo_jax.cli.fit import read_unlabelled, save_and_report
from ufo_jax.cli.model_output import check_model_output, refuse_loss, replaces_another
from ufo_jax.errors import InputError
from ufo_jax.inference.rule import FLAGS
from ufo_jax.store.questions import models_in
from ufo_jax.task_options import given


def run(args: Namespace) -> None:
    options = models.task_options(args)
    if options.saved is None:
        raise InputError(
            f"{args.model} is not a saved model; give the folder that `ufo-jax fit` saved, or fit "
            "a first model on this file"
        )
    examples, out = options.read_examples(), args.out or args.model
    unlabelled = read_unlabelled(args, options, options.saved)
    model = ufo_jax.load(args.model, **given(vars(args), ("precision", "base")))
    model._writable_origin("add to")
    check_model_output(out, [args.file, args.unlabelled])
    if replaces_another(args.model, args.out, args.overwrite):
        own = [(example.item, example.label) for example in model._whole.examples]
        refuse_loss(out, [*own, *zip(examples.items, examples.labels, strict=True)], model._rule)
    model._rows_checked, before = True, models_in(model._whole)
    with options.naming_rows(examples):
        model.partial_fit(examples.items, examples.labels, unlabelled=unlabelled)
    model.set_params(**given(vars(args), FLAGS))  # Only now, as they may name a new label.
    save_and_report(args, options, model, out, examples.row_numbers, before=before)
