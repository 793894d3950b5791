"""A fitted classification's rate beside SetFit's, in turns on the same texts.

python -m benchmarks.speed.classification --suite-dir DIR --peer-python PYTHON
"""

import argparse
import contextlib
import json
import statistics
import sys
import time
from pathlib import Path

from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS
from benchmarks.speed.run import SETTLE_SECONDS, processor
from benchmarks.speed.worker import Job, start_worker
from benchmarks.suite.problems import Problem
from ufo_jax.experiments.tables import markdown_table

RESULTS_FILE = RESULTS / "classification_speed.json"
_TEXTS, _UNLABELLED, _TURNS = 128, 1000, 2
_SETFIT, _MPNET = "SetFit, `all-mpnet-base-v2`", "sentence-transformers/all-mpnet-base-v2"


def contenders(problem: Problem, options: argparse.Namespace) -> dict[str, tuple[str, str, Job]]:
    items, labels = problem.examples(10, 0)
    texts, pool = ([row["text"] for row in problem.rows(split)[0]] for split in ("test", "pool"))
    job = {"examples": [row["text"] for row in items], "labels": labels, "texts": texts[:_TEXTS]}

    def ours(name: str, settings: Job, unlabelled: list[str] | None = None) -> tuple[str, str, Job]:
        folder = str(options.workdir.absolute() / problem.name / name)
        own = job | {"folder": folder, "settings": settings, "unlabelled": unlabelled}
        return sys.executable, "ours_classifying", own

    setfit = options.peer_python, "setfit_classifying"
    return {
        "The default": ours("default", {}),
        "`--model small`": ours("small", {"model": "small"}),
        "`--fast`": ours("fast", {"fast": True}),
        "`--fast --unlabelled`": ours("taught", {"fast": True}, pool[:_UNLABELLED]),
        _SETFIT: (*setfit, job | {"encoder": _MPNET}),
        "The same in ONNX Runtime int8": (*setfit, job | {"encoder": _MPNET, "int8": True}),
    }


def rates(sides: dict[str, tuple[str, str, Job]]) -> dict[str, float]:
    """Texts a second, the median of the turns after a warm-up."""
    found: dict[str, list[float]] = {name: [] for name in sides}
    with contextlib.ExitStack() as stack:
        workers = {name: stack.enter_context(start_worker(*side)) for name, side in sides.items()}
        for turn in range(_TURNS + 1):
            for name, request in workers.items():
                time.sleep(SETTLE_SECONDS)
                (timed,) = request({"turn": turn, "calls": 1})
                found[name].append(timed["answers"] / timed["seconds"])
    return {name: round(statistics.median(own[1:]), 2) for name, own in found.items()}


def table() -> str:
    found = json.loads(RESULTS_FILE.read_text())
    tasks = found["rates"]
    rows = [
        [name, *(f"{own[name]:.1f} ({own[name] / own[_SETFIT]:.1f}×)" for own in tasks.values())]
        for name in next(iter(tasks.values()))
    ]
    header = ["Texts a second, and against SetFit", *(f"`{task}`" for task in tasks)]
    return f"{markdown_table(header, rows)}\n\n{found['machine']}; {found['processor']}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite-dir", type=Path, required=True)
    add("--peer-python", required=True, help="has benchmarks/requirements.txt")
    add("--tasks", nargs="+", default=["sst2", "finance"])
    add("--workdir", type=Path, default=Path("runs/speed"), help="keeps the fitted models")
    options = parser.parse_args()
    found = {
        name: rates(contenders(Problem(options.suite_dir / name), options))
        for name in options.tasks
    }
    results = {"machine": describe_machine(), "processor": processor(), "rates": found}
    RESULTS_FILE.write_text(json.dumps(results, indent=1) + "\n")
    print(table())


if __name__ == "__main__":
    main()
