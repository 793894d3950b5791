"""python -m benchmarks.routes WORK: each kind of task in Python, the command, an export, a server.

It fits the tasks of examples/ into the folder WORK, once. --case adds a saved model and a file.
The small input is one row: Python and the server are warm, and the others start a process. The
large input is as many rows as Python answers in --seconds, and its rate leaves that start out.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import ufo_jax
from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS, Record, append_record, read_records
from benchmarks.serving import COMMAND, distinct, running_server
from ufo_jax.experiments.tables import markdown_table
from ufo_jax.files import open_items

_EXAMPLES = Path(__file__).parents[1] / "examples"
_FIT_FLAGS = {
    "tickets": [],
    "aspects": ["--template", "The {aspect} is {label}."],
    "entailment": [],
    "report": None,  # Its claims are put to the model of `entailment`.
    "choice": [],
    "coreference": [],
    "relation": ["--descriptions", _EXAMPLES / "relation/descriptions.json", "--none-label=other"],
    "invoices": [],
    "triage": ["--question=intent", "--question=urgency"],
}
_TRIAL_ROWS, _REQUEST_ROWS = 16, 256
Rows = Sequence[dict[str, object]]


def example(name: str, work: Path, model: str | None) -> tuple[Path, list[object]]:
    if name == "report":
        article = (_EXAMPLES / "report/report.txt").read_text("utf-8")
        claims = open_items(_EXAMPLES / "report/claims.csv", columns={"text": "claim"})
        return example("entailment", work, model)[0], [(article, row.item) for row in claims]
    (train,), (test,) = (_EXAMPLES.glob(f"{name}/{split}.*") for split in ("train", "test"))
    if not (folder := work / name).exists():
        flags = [*_FIT_FLAGS[name], *(["--model", model] if model else [])]
        _run([*COMMAND, "fit", train, "--out", folder, *flags])
    return folder, items_of(folder, test)


def items_of(folder: Path, file: Path) -> list[object]:
    model = ufo_jax.load(folder)
    rows = open_items(file, labelled=False, task=model.task_, remembered=model._columns)
    return [row.item for row in rows if not row.problem]


@contextmanager
def routes(folder: Path, export: Path) -> Iterator[dict[str, Callable[[Rows], int]]]:
    """Each answers rows, and returns how many."""
    model = ufo_jax.load(folder)

    def through(*command: object) -> Callable[[Rows], int]:
        return lambda rows: _run(command, "".join(json.dumps(r) + "\n" for r in rows)).count("\n")

    def post(rows: Rows) -> int:
        connection, answered = HTTPConnection("127.0.0.1", port, 600), 0
        for first in range(0, len(rows), size := _request_size(rows)):
            connection.request("POST", "/predict", json.dumps(rows[first : first + size]).encode())
            response = connection.getresponse()
            answered += len(json.load(response)) * (response.status == 200)
        connection.close()
        return answered

    with running_server(str(folder)) as (port, _):
        yield {
            "python": lambda rows: len(model.predict_details(rows)),
            "command": through(*COMMAND, "predict", folder, "-"),
            "export": through(sys.executable, export / "predict.py"),
            "server": post,
        }


def measure(folder: Path, export: Path, items: Sequence[object], seconds: float) -> Record:
    used = 0

    def timed(route: Callable[[Rows], int], count: int) -> float:
        nonlocal used
        rows, used, began = distinct(items, count, used), used + count, time.monotonic()
        if route(rows) != count:
            raise SystemExit(f"some rows of {folder} were not answered")
        return time.monotonic() - began

    with routes(folder, export) as found:
        for name in ("python", "server"):
            timed(found[name], _TRIAL_ROWS)
        count = max(_TRIAL_ROWS, int(seconds * _TRIAL_ROWS / timed(found["python"], _TRIAL_ROWS)))
        small = {name: min(timed(route, 1), timed(route, 1)) for name, route in found.items()}
        large = {name: timed(route, count + 1) - small[name] for name, route in found.items()}
    return {
        "rows": count,
        "small_seconds": {name: round(own, 3) for name, own in small.items()},
        "large_rate": {name: round(count / own, 1) for name, own in large.items()},
    }


def _request_size(rows: Rows) -> int:
    """Within the server's default limit of a megabyte."""
    return max(1, min(_REQUEST_ROWS, 900_000 // max(len(json.dumps(row)) for row in rows)))


def _run(command: Sequence[object], given: str = "") -> str:
    run = subprocess.run(list(map(str, command)), input=given, capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(run.stderr)
    return run.stdout


def table() -> str:
    rows = [
        [
            f"`{run['task']}`",
            *(f"{run['small_seconds'][route]:.2f}" for route in ("python", "command")),
            *(f"{rate:.0f}" for rate in run["large_rate"].values()),
        ]
        for run in read_records(RESULTS, "routes")
    ]
    rates = ("Rows a second: Python", "Command", "Export", "Server")
    return markdown_table(["Example", "One row, seconds: Python", "Command", *rates], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("work", type=Path, metavar="WORK")
    add("--tasks", nargs="*", choices=_FIT_FLAGS, default=list(_FIT_FLAGS))
    add("--case", nargs=2, type=Path, action="append", default=[], metavar=("DIR", "FILE"))
    add("--model", help="the base model; default: each task's own")
    add("--precision", choices=("float32", "int8"), default="int8", help="of the exports")
    add("--seconds", type=float, default=4)
    add("--results-dir", type=Path, default=RESULTS)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    cases = {name: example(name, options.work, options.model) for name in options.tasks}
    cases |= {folder.name: (folder, items_of(folder, file)) for folder, file in options.case}
    ratios = {}
    for name, (folder, items) in cases.items():
        if not (export := options.work / f"{folder.name}-{options.precision}").exists():
            _run([*COMMAND, "export", folder, "--out", export, "--precision", options.precision])
        record = {"task": name, "model": options.model, "export": options.precision}
        record |= measure(folder, export, items, options.seconds) | {"machine": describe_machine()}
        print(json.dumps(record), flush=True)
        append_record(options.results_dir, "routes", record)
        rates = record["large_rate"]
        ratios |= {f"{name} by {route}": rates[route] / max(rates.values()) for route in rates}
    for gap in sorted(ratios, key=ratios.get)[:5]:
        print(f"{gap}: {ratios[gap]:.2f} of its quickest route's rate")


if __name__ == "__main__":
    main()
