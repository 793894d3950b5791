"""`python -m ufo_jax` is the `ufo-jax` command."""

import sys

from ufo_jax.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
