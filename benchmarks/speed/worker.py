"""A warm process that times one contender on request.

A contender is a module with `prepare(job) -> call`. `prepare` is not timed. `call(turn)` does the
work once, waits for it to end, and returns a JSON-able dict of what it found. Turn 0 is the
warm-up, and contenders get the same pairs in the same turn.
"""

import contextlib
import importlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

Job = dict[str, Any]
Call = Callable[[int], dict[str, Any]]
Request = Callable[[Any], Any]


@contextlib.contextmanager
def start_worker(python: str, module: str, job: Job) -> Iterator[Request]:
    """Yield a function from {"turn", "calls"} to that many timed results."""
    command = [python, "-m", "benchmarks.speed.worker", f"benchmarks.speed.{module}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:

        def request(message: Any) -> Any:
            assert run.stdin and run.stdout
            print(json.dumps(message), file=run.stdin, flush=True)
            reply = run.stdout.readline()
            if not reply:
                raise SystemExit(f"The {module} worker ended with status {run.wait()}.")
            return json.loads(reply)

        try:
            request(job)
            yield request
        finally:
            run.kill()


def _serve(module: str) -> None:
    # Libraries print; only replies may reach the driver.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    call = importlib.import_module(module).prepare(json.loads(sys.stdin.readline()))
    print(json.dumps("ready"), file=replies, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        results = [_timed(call, request["turn"]) for _ in range(request["calls"])]
        print(json.dumps(results), file=replies, flush=True)


def _timed(call: Call, turn: int) -> dict[str, Any]:
    start = time.perf_counter()
    found = call(turn)
    return {"seconds": time.perf_counter() - start, "peak_gb": _peak_gb(), "turn": turn, **found}


def _peak_gb() -> float:
    scopes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return max(resource.getrusage(scope).ru_maxrss for scope in scopes) * bytes_per_unit / 1e9


if __name__ == "__main__":
    _serve(sys.argv[1])
