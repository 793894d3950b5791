"""Ctrl-C as one KeyboardInterrupt, whatever library it lands in."""

import _thread
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_RETRY_SECONDS = 0.05


@contextmanager
def as_one_interruption() -> Iterator[None]:
    """After Ctrl-C, any failure is its result, and libraries do not report their unfinished work.

    An interrupted import fails with ImportError, and a save's threads print their own tracebacks.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = False

    def interrupt(*_: object) -> None:
        nonlocal pressed
        pressed = True
        logging.disable()
        threading.excepthook = lambda _: None
        sys.unraisablehook = _raise_again
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception:
        if pressed:
            raise KeyboardInterrupt from None
        raise
    finally:
        # The process is about to end, and a second Ctrl-C may end it at once.
        signal.signal(signal.SIGINT, signal.SIG_DFL if pressed else signal.default_int_handler)


def _raise_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception in a finaliser or in jax's garbage-collection callback."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(_RETRY_SECONDS, _thread.interrupt_main).start()
