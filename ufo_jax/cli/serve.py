"""`ufo-jax serve`: saved models and exports, over HTTP."""

import os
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
    from ufo_jax.serving import server
    from ufo_jax.serving.app import build_app
    from ufo_jax.serving.served import Served

    with server.reserve(args.host, args.port) as listener:
        served = {}
        for name, folder in folders.items():
            served[name] = Served(models.open_model(Namespace(**vars(args), model=folder)))
            served[name].warm_up()
        app = build_app(served, args.max_body, args.max_queue)
        url = server.listen(listener)  # Only now, when the models are warm.
        notices.info("Serving %s on %s; see /docs", ", ".join(served), url)
        server.Server(app, listener, args.host, args.allow_host or ()).run_until_stopped()


def _by_name(folders: list[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for folder in folders:
        if not is_saved_model(folder):
            raise InputError(f"{folder} is not a saved model; give one that fit or export wrote")
        if (name := Path(os.path.abspath(folder)).name) in named:
            raise InputError(f"{named[name]} and {folder} would both be {name!r}; rename one")
        named[name] = folder
    return named
