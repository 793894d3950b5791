"""Ctrl-C or SIGTERM as one KeyboardInterrupt, whatever library it lands in."""

import _thread
import functools
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_RETRY_SECONDS = 0.05


class Terminated(KeyboardInterrupt):
    """SIGTERM, which must tidy up as Ctrl-C does."""


@contextmanager
def as_one_interruption() -> Iterator[None]:
    """After Ctrl-C, any failure is its result, and libraries do not report their unfinished work.

    An interrupted import fails with ImportError, and a save's threads print their own tracebacks.
    """
    usual: dict[int, Any] = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGTERM: signal.SIG_DFL,
    }
    in_main_thread = threading.current_thread() is threading.main_thread()
    heeded = [sent for sent in usual if in_main_thread and signal.getsignal(sent) is usual[sent]]
    stop: type[KeyboardInterrupt] | None = None

    def interrupt(sent: int, _: object) -> None:
        nonlocal stop
        stop = stop or (Terminated if sent == signal.SIGTERM else KeyboardInterrupt)
        logging.disable()
        threading.excepthook = lambda _: None
        sys.unraisablehook = functools.partial(_raise_again, signal.Signals(sent))
        raise stop

    for sent in heeded:
        signal.signal(sent, interrupt)
    try:
        yield
    except Exception:
        if stop:
            raise stop from None
        raise
    finally:
        # The process is about to end, and a second signal may end it at once.
        for sent in heeded:
            signal.signal(sent, signal.SIG_DFL if stop else usual[sent])


def _raise_again(sent: signal.Signals, lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception in a finaliser or in jax's garbage-collection callback."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(_RETRY_SECONDS, _thread.interrupt_main, [sent]).start()
