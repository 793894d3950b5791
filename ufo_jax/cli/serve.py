"""`ufo-jax serve`: saved models and exports, over HTTP."""

import os
import signal
import socket
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from ufo_jax.cli import models
from ufo_jax.errors import InputError, notices
from ufo_jax.store.manifest import is_saved_model


def run(args: Namespace) -> None:
    folders = _by_name(args.models)
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError("serve needs fastapi and uvicorn; pip install 'ufo-jax[serve]'")
    import uvicorn

    from ufo_jax.serving.app import build_app
    from ufo_jax.serving.served import Served

    # Bound now, so that a taken port is told of at once. It listens only when the models are warm.
    with _bound(args.host, args.port) as listener:
        served = {}
        for name, folder in folders.items():
            served[name] = Served(models.open_model(Namespace(**vars(args), model=folder)))
            served[name].warm_up()
        app = build_app(served, args.max_body, args.max_queue)
        # An access log would hold whatever a client puts in an address.
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False))
        # uvicorn finishes the open requests and then raises the signal again, which would kill.
        signal.signal(signal.SIGTERM, server.handle_exit)
        listener.listen()
        host, port = listener.getsockname()[:2]
        host = f"[{host}]" if ":" in host else host
        notices.info("Serving %s on http://%s:%d; see /docs", ", ".join(served), host, port)
        server.run([listener])


def _by_name(folders: list[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for folder in folders:
        if not is_saved_model(folder):
            raise InputError(f"{folder} is not a saved model; give one that fit or export wrote")
        if (name := Path(os.path.abspath(folder)).name) in named:
            raise InputError(f"{named[name]} and {folder} would both be {name!r}; rename one")
        named[name] = folder
    return named


def _bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio sends small replies without delay only if the protocol is named.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host or "127.0.0.1", port))  # An empty host would mean every address.
    except (OSError, OverflowError, TypeError) as error:
        listener.close()
        raise InputError(
            f"cannot listen on {host}, port {port} ({error}); give another --host or --port"
        ) from None
    return listener
