"""The fast model's rate beside SetFit's and the last release's, in turns on the same texts.

python -m benchmarks.speed.fast --suite-dir DIR --peer-python PYTHON --release CHECKOUT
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
from benchmarks.speed.worker import start_worker
from benchmarks.suite.problems import Problem
from ufo_jax.experiments.tables import markdown_table

RESULTS_FILE = RESULTS / "fast.json"
_TEXTS = {"banking77": 768, "agnews": 192}  # Short texts and long, about as many tokens of each
_OURS, _TURNS = "ours, int8", 3


def rates(problem: Problem, peer_python: str, release: Path) -> dict[str, float]:
    """Texts a second, the median of the turns after a warm-up."""
    (items, labels), texts = problem.examples(5, 0), problem.rows("dev")[0][: _TEXTS[problem.name]]
    job = {"examples": [one["text"] for one in items], "labels": labels}
    job["texts"] = [one["text"] for one in texts]
    contenders = {
        _OURS: (sys.executable, "ours_classifying", {}),
        "the last release, int8": (sys.executable, "ours_classifying", {"checkout": str(release)}),
    }
    for name in ("all-mpnet-base-v2", "all-MiniLM-L6-v2"):
        encoder = {"encoder": f"sentence-transformers/{name}"}
        contenders[f"SetFit, `{name}`"] = peer_python, "setfit_classifying", encoder
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    with contextlib.ExitStack() as stack:
        workers = {
            name: stack.enter_context(start_worker(python, module, job | options))
            for name, (python, module, options) in contenders.items()
        }
        for turn in range(_TURNS + 1):
            for name, request in workers.items():
                time.sleep(SETTLE_SECONDS)
                seconds[name].append(request({"turn": turn, "calls": 1})[0]["seconds"])
    return {
        name: round(len(texts) / statistics.median(own[1:]), 1) for name, own in seconds.items()
    }


def table() -> str:
    found = json.loads(RESULTS_FILE.read_text())
    tasks = found["rates"]
    rows = [
        [name, *(f"{one[name]:,.0f} ({one[_OURS] / one[name]:.1f}×)" for one in tasks.values())]
        for name in next(iter(tasks.values()))
    ]
    header = ["Texts a second (our lead)", *(f"`{task}`" for task in tasks)]
    return f"{markdown_table(header, rows)}\n\n{found['machine']}; {found['processor']}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite-dir", type=Path, required=True)
    parser.add_argument("--peer-python", required=True, help="has benchmarks/requirements.txt")
    parser.add_argument("--release", type=Path, required=True, help="a checkout of it")
    options = parser.parse_args()
    found = {
        name: rates(Problem(options.suite_dir / name), options.peer_python, options.release)
        for name in _TEXTS
    }
    results = {"machine": describe_machine(), "processor": processor(), "rates": found}
    RESULTS_FILE.write_text(json.dumps(results, indent=1) + "\n")
    print(table())


if __name__ == "__main__":
    main()
