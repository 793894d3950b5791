"""The error for mistakes that a user can mend, and the channel for notices."""

import logging

notices = logging.getLogger("ufo_jax")


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and how to mend it."""
