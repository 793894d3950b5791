"""The error for mistakes that a user can mend, and the channel for notices."""

import contextlib
import contextvars
import logging
import re
from collections.abc import Iterator

notices = logging.getLogger("ufo_jax")
_speaking = contextvars.ContextVar("speaking", default=True)
_subject = contextvars.ContextVar("subject", default="")
_VALUE = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|['"][^…]*+…)|[0-9]++"""
_VALUES = re.compile(f"(?:{_VALUE})(?:,? ?(?:{_VALUE}))*+")


def _is_spoken(record: logging.LogRecord) -> bool:
    if subject := _subject.get():
        record.msg, record.args = f"{subject}: {record.getMessage()}", ()
    return _speaking.get()


notices.addFilter(_is_spoken)


def notice_row(file: str, row: int, reason: object) -> None:
    notices.warning("%s, row %d: %s", file, row, reason)


def kind_of_notice(message: str) -> str:
    """The message without its numbers and quoted values, which is what its repeats share."""
    return _VALUES.sub("…", message)


@contextlib.contextmanager
def without_notices() -> Iterator[None]:
    """For trials of our own, whose notices would say nothing of the user's input."""
    token = _speaking.set(False)
    try:
        yield
    finally:
        _speaking.reset(token)


@contextlib.contextmanager
def about(question: str) -> Iterator[None]:
    """Notices and errors within it name the question that they concern, if it has a name."""
    if not question:
        yield
        return
    token = _subject.set(subject := f"question {question!r}")
    try:
        yield
    except ItemError as error:
        raise ItemError(error.index, f"{subject}: {error.reason}") from None
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error.__cause__
    finally:
        _subject.reset(token)


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and how to mend it."""


class ItemError(InputError):
    """Bad input in one example. `index` counts from 0, so that a caller can name a file's row."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(index, reason)
        self.index = index
        self.reason = reason

    def __str__(self) -> str:
        return f"example {self.index + 1}: {self.reason}"
