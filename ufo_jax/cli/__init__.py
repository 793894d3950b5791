"""The `ufo-jax` command: argument parsing and printing. Private."""
