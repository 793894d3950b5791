"""The `ufo-jax` command: run one subcommand, and turn its failures into messages."""

import importlib
from collections.abc import Sequence

from ufo_jax.cli import terminal
from ufo_jax.cli.interruption import Terminated, as_one_interruption
from ufo_jax.errors import InputError

FAILURE, MISTAKE, INTERRUPTED, TERMINATED = 1, 2, 130, 143


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with as_one_interruption(), terminal.showing_notices():
            # Imported here, so that Ctrl-C is caught while numpy loads.
            from ufo_jax.cli.parser import build_parser

            args = build_parser().parse_args(argv)
            importlib.import_module(f"ufo_jax.cli.{args.command}").run(args)
    except InputError as error:
        return _fail(str(error), MISTAKE)
    except Terminated:
        return _fail("stopped by SIGTERM", TERMINATED)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except terminal.PipeClosed:
        pass  # The reader has what it wanted.
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}", FAILURE)
    except MemoryError:
        return _fail("out of memory; try the model small, or a lower --max-length", FAILURE)
    return 0


def _fail(message: str, status: int) -> int:
    terminal.tell(f"ufo-jax: error: {message}")
    return status
