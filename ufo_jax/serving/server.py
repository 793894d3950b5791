"""Runs any ASGI app: its port, its guard against other sites, and its end."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from types import FrameType
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from ufo_jax.errors import InputError
from ufo_jax.serving.same_site import SameSiteOnly, is_loopback

# After SIGTERM. `docker stop` kills at 10 seconds.
GRACE_SECONDS, EXIT_SECONDS = 7, 9
# FastAPI's own telemetry could record a request.
NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)


def reserve(host: str, port: int, flags: str = "--host or --port") -> socket.socket:
    """Hold a port without listening, so that a taken one is told of before any slow work."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio sends small replies without delay only if the protocol is named.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    address = host or "127.0.0.1", port  # An empty host would mean every address.
    try:
        try:  # Reuse comes second, since Linux lets two servers that reuse bind until one listens.
            listener.bind(address)
        except OSError:
            _reuse_address(listener)
            listener.bind(address)
    except (OSError, OverflowError, TypeError) as error:
        listener.close()
        raise InputError(
            f"cannot listen on {host}, port {port} ({error}); give another {flags}"
        ) from None
    return listener


def listen(listener: socket.socket) -> str:
    """Open a reserved port, and return its URL."""
    _reuse_address(listener)
    listener.listen()
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _reuse_address(listener: socket.socket) -> None:
    """It lets a server restart at once. Windows needs none, and would share a port in use."""
    if sys.platform not in ("win32", "cygwin"):
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)


class Server(uvicorn.Server):
    """It refuses other sites if it is local, or is given further names that are `trusted`."""

    def __init__(
        self, app: ASGIApp, listener: socket.socket, host: str = "", trusted: Sequence[str] = ()
    ) -> None:
        if trusted or is_loopback(listener.getsockname()[0]):
            app = SameSiteOnly(app, [host], trusted)
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,  # It would hold whatever a client puts in an address.
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)
        self._listener = listener

    def run_until_stopped(self) -> None:
        if threading.current_thread() is threading.main_thread():
            # uvicorn finishes the open requests and then raises the signal again, which would kill.
            signal.signal(signal.SIGTERM, self.handle_exit)
        self.run([self._listener])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGTERM:  # Python waits for its threads, and one may be in a long step.
            deadline = threading.Timer(EXIT_SECONDS, os._exit, [0])
            deadline.daemon = True
            deadline.start()
        super().handle_exit(sig, frame)
