"""`ufo-jax label`: label a file in the browser, while a model learns."""

import contextlib
import os
import sys
import threading
import webbrowser
from argparse import Namespace
from importlib.util import find_spec

import threadpoolctl

from ufo_jax.cli import models, terminal
from ufo_jax.cli.model_output import check_model_output
from ufo_jax.errors import InputError
from ufo_jax.pretrained.hub import refuse_missing_folder

_HOST = "127.0.0.1"
_SWITCH_SECONDS = 0.001  # A request waits this long, each time that a refit holds the interpreter.
_UNVISITED_SECONDS = 3  # After that the texts are read, even if no page has asked for one.


def run(args: Namespace) -> None:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError("label needs fastapi and uvicorn; pip install 'ufo-jax[serve]'")
    if args.file == "-":
        raise InputError("label must be able to read FILE again; save it, and give its name")
    if args.model:
        refuse_missing_folder(args.model)
    check_model_output(args.out, [args.file, args.model and models.own_folder(args.model)])
    from ufo_jax.labelling.project import open_project
    from ufo_jax.labelling.workshop import Workshop
    from ufo_jax.serving import server
    from ufo_jax.serving.labelling import build_app

    with (
        open_project(args.out, vars(args)) as project,
        server.reserve(_HOST, args.port, "--port") as listener,
    ):
        shop = Workshop(project)
        app, url = build_app(shop), server.listen(listener)
        terminal.tell(f"Label {args.file} at {url}/ and press Ctrl-C here to stop.")
        _favour_short_work()
        timers = [threading.Timer(_UNVISITED_SECONDS, shop.start)]
        timers += [] if args.no_browser else [threading.Timer(0, webbrowser.open, [url])]
        for timer in timers:
            timer.daemon = True
            timer.start()
        with contextlib.suppress(KeyboardInterrupt):  # It is the usual way to end.
            server.Server(app, listener, _HOST).run_until_stopped()
        ended = shop.stop()
        count = sum(len(question.ledger.labels.marked()) for question in project.questions)
        terminal.tell(f"Stopped. {args.out} keeps {count:,} label(s); run this again to go on.")
    if not ended:  # Python would crash as it exits, if a thread were inside the network.
        os._exit(0)


def _favour_short_work() -> None:
    """A refit's matrices are small. Beside a busy core, BLAS's threads would slow it tenfold."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    threadpoolctl.threadpool_limits(1, "blas")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For SciPy's own copy, which is loaded later
