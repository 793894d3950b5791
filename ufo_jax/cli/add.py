"""`ufo-jax add`: more examples, or new classes, for a saved model."""

from argparse import Namespace

from ufo_jax.cli import models
from ufo_jax.cli.fit import save_and_report
from ufo_jax.cli.labelled import naming_rows
from ufo_jax.errors import InputError
from ufo_jax.experiments import flags
from ufo_jax.files import read_examples


def run(args: Namespace) -> None:
    from ufo_jax.saving import check_destination

    task = models.saved_task(args)
    if task is None:
        raise InputError(
            f"{args.model} is not a saved model; give the folder that `ufo-jax fit` saved, or fit "
            "a first model on this file"
        )
    examples, out = read_examples(args.file, **flags.reading(args, task)), args.out or args.model
    check_destination(out)
    manifest = models.manifest_of(args).read_bytes()
    model = models.open_model(args, task, saved=True)
    model._rows_checked, before = True, model._loaded
    with naming_rows(args, examples):
        model.partial_fit(examples.items, examples.labels)
    if not args.out and models.manifest_of(args).read_bytes() != manifest:
        raise InputError(f"{args.model} was saved anew meanwhile, and is left so; run add again")
    rows = () if model._loaded is before else examples.row_numbers
    save_and_report(args, model, out, rows, keep_examples=True)
