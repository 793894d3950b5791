"""python -m benchmarks.serving DIR FILE: `serve` under load, beside `predict` on the same texts.

FILE is JSON Lines of items. The server is this command's own, on 127.0.0.1. It needs Linux.
"""

import argparse
import contextlib
import itertools
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import numpy as np

from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS, append_record
from ufo_jax.evaluation.display import item_fields

COMMAND = (sys.executable, "-m", "ufo_jax")
_CLIENTS = 32
_CHUNK = 256  # `predict` answers this many at a time, so only whole lots can be timed.
_MOST_REQUESTS = 200_000
_READINGS = 10


def distinct(items: Sequence[object], count: int, first: int = 0) -> list[dict[str, object]]:
    """The items over and over, each time with a new number, since a repeat costs nothing."""
    rows = []
    for number, item in zip(range(first, first + count), itertools.cycle(items)):
        fields = item_fields(item)
        role = next(name for name in ("hypothesis", "question", "text") if name in fields)
        rows.append(fields | {role: f"{fields[role]} {number}"})
    return rows


def predict_rate(model: str, items: Sequence[object]) -> float:
    """Rows a second. A first lot of rows warms the model, and is not counted."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "items.jsonl")
        rows = distinct(items, _CHUNK + len(items))
        file.write_text("".join(json.dumps(item) + "\n" for item in rows))
        with subprocess.Popen([*COMMAND, "predict", model, file], stdout=subprocess.PIPE) as run:
            times = [time.monotonic() for _ in run.stdout or ()]
    if len(times) != len(rows):
        raise SystemExit("predict failed")
    return len(items) / (times[-1] - times[_CHUNK - 1])


def send(port: int, items: Iterable[object]) -> int:
    """One item a request, from all clients at once. Returns how many were not answered."""
    own = threading.local()

    def is_lost(item: object) -> bool:
        own.connection = getattr(own, "connection", None) or HTTPConnection("127.0.0.1", port, 300)
        try:
            own.connection.request("POST", "/predict", json.dumps([item]).encode())
            response = own.connection.getresponse()
            return len(json.load(response)) != 1 or response.status != 200
        except (OSError, HTTPException, ValueError):
            own.connection.close()
            return True

    with ThreadPoolExecutor(_CLIENTS) as clients:
        return sum(clients.map(is_lost, items))


def resident_mb(process: int) -> int:
    """0 for one that has ended."""
    with contextlib.suppress(OSError, IndexError):
        status = Path(f"/proc/{process}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) // 1024
    return 0


@contextlib.contextmanager
def running_server(model: str) -> Iterator[tuple[int, int]]:
    """Its port and its process."""
    command = [*COMMAND, "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            told = ""
            for line in server.stderr or ():
                told += line
                if found := re.search(r"127\.0\.0\.1:(\d+)", line):
                    break
            else:
                raise SystemExit(told)
            yield int(found[1]), server.pid
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", metavar="DIR")
    add("file", type=Path, metavar="FILE")
    add("--measure", choices=("rate", "memory"), default="rate")
    add("--requests", type=int, help="default: 512 for the rate, and 50,000 for the memory")
    add("--results-dir", type=Path, default=RESULTS)
    options = parser.parse_args()
    count = options.requests or (512 if options.measure == "rate" else 50_000)
    if not _CHUNK <= count <= _MOST_REQUESTS:
        parser.error(f"--requests is from {_CHUNK} to {_MOST_REQUESTS}")
    count -= count % _CHUNK * (options.measure == "rate")
    rows = [json.loads(line) for line in options.file.read_bytes().splitlines()]
    items = distinct(rows, count)
    record = {"measure": options.measure, "model": Path(options.model).name, "requests": count}
    with running_server(options.model) as (port, process):
        began, lost, memory = time.monotonic(), 0, []
        for part in np.array_split(range(count), 1 if options.measure == "rate" else _READINGS):
            lost += send(port, (items[n] for n in part))
            memory.append(resident_mb(process))
        rate = count / (time.monotonic() - began)
    record |= {"lost": lost, "serve_rate": round(rate, 1), "resident_mb": memory}
    if options.measure == "rate":
        alone = predict_rate(options.model, items)
        record |= {"predict_rate": round(alone, 1), "ratio": round(rate / alone, 2)}
    record |= {"machine": describe_machine()}
    print(json.dumps(record))
    append_record(options.results_dir, "serving", record)


if __name__ == "__main__":
    main()
