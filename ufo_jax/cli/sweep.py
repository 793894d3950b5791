"""`ufo-jax sweep`: an experiment over methods, k and seeds."""

from argparse import Namespace

from ufo_jax.cli import terminal
from ufo_jax.experiments import sweep


def run(args: Namespace) -> None:
    overrides = [f"{field}={value}" for field, value in args.set or []]
    table = sweep.run_sweep(
        args.config,
        args.workdir,
        overrides=overrides,
        shard=args.shard,
        side_by_side=args.side_by_side,
    )
    terminal.show(*table.splitlines())
