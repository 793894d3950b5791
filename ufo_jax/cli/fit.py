"""`ufo-jax fit`: adapt a model to a file of examples, and save it."""

import shlex
from argparse import Namespace

import ufo_jax
from ufo_jax.cli import terminal
from ufo_jax.cli.labelled import naming_rows, read_labelled
from ufo_jax.errors import InputError
from ufo_jax.experiments import flags


def run(args: Namespace) -> None:
    examples, task, truths = read_labelled(args)
    # After the file is checked, so that a mistake in it does not wait for jax.
    from ufo_jax.saving import check_destination

    check_destination(args.out)
    settings = flags.given(args, ("seed", "k", "steps", "max_length", "precision"))
    model = ufo_jax.UFOEntail(task, model=args.model, **settings)
    model._rows_checked = True
    with naming_rows(args, examples):
        model.fit(examples.items, truths)
    model._columns = flags.columns(args)
    try:
        model.save(args.out, examples=not args.no_examples)
    except InputError as error:
        if isinstance(error.__cause__, OSError):  # The system failed; the user made no mistake.
            raise OSError(str(error)) from None
        raise
    terminal.show(
        f"Saved the {task.kind} model in {args.out}. "
        f"Use it with: ufo-jax predict {shlex.quote(args.out)} FILE"
    )
