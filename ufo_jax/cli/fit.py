"""`ufo-jax fit`: adapt a model to a file of examples, and save it."""

import shlex
from argparse import Namespace

import ufo_jax
from ufo_jax.cli import flags, terminal
from ufo_jax.cli.labelled import naming_rows, read_labelled


def run(args: Namespace) -> None:
    examples, task, truths = read_labelled(args)
    # After the file is checked, so that a mistake in it does not wait for jax.
    from ufo_jax.saving import check_destination

    check_destination(args.out)
    settings = flags.given(args, ("seed", "k", "steps", "max_length", "precision"))
    model = ufo_jax.UFOEntail(task, model=args.model, **settings)
    with naming_rows(args, examples):
        model.fit(examples.items, truths)
    model.save(args.out, examples=not args.no_examples)
    terminal.show(
        f"Saved the {task.kind} model in {args.out}. "
        f"Use it with: ufo-jax predict {shlex.quote(args.out)} FILE"
    )
