"""`ufo-jax sweep`: an experiment over methods, k and seeds."""

from argparse import Namespace
from pathlib import Path

from ufo_jax.cli import terminal
from ufo_jax.errors import InputError


def run(args: Namespace) -> None:
    if not Path(args.config).is_file():
        raise InputError(
            f"{args.config}: there is no such file; name a config, such as configs/rte.py"
        )
    from ufo_jax.experiments.sweep import run_sweep

    overrides = [f"{field}={value}" for field, value in args.set or []]
    table = run_sweep(args.config, args.workdir, overrides=overrides, shard=args.shard)
    terminal.show(*table.splitlines())
