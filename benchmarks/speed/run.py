"""Time us and each peer in turns, for the rows that the result file still lacks.

python -m benchmarks.speed.run --data-dir DIR --peer-python PYTHON
"""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.machine import describe_machine
from benchmarks.speed.contests import ROWS, Contender, Contest, build_contest
from benchmarks.speed.summary import Result, summarise
from benchmarks.speed.table import RESULTS_FILE, render
from benchmarks.speed.worker import start_worker

# Thread pools spin for a moment after their work, and would slow the next contender.
SETTLE_SECONDS = 0.3
MATMULS_PER_TURN = 8


def main() -> None:
    options = _parse_options()
    results = json.loads(options.out.read_text()) if options.out.exists() else {}
    for row in options.rows:
        if row in results and not options.again:
            print(f"{row}: kept from {options.out}; --again measures it anew", file=sys.stderr)
            continue
        contest = build_contest(row, options.data_dir, options.repeats, options.pairs)
        results[row] = run_contest(contest, options.peer_python, options.repeats)
        _save(results, options.out)
    print(render(results))


def run_contest(contest: Contest, peer_python: str, repeats: int) -> Result:
    if any(contender.module == "onnx_runtime" for contender in contest.contenders):
        export = [peer_python, "-m", "benchmarks.speed.onnx_export", contest.job["model"]]
        subprocess.run(export, check=True, stdout=sys.stderr)
    calls: dict[str, list[Result]] = {contender.name: [] for contender in contest.contenders}
    products: list[Result] = []
    with contextlib.ExitStack() as stack:
        multiply = stack.enter_context(start_worker(sys.executable, "matmul", contest.job))
        workers = []
        for contender in contest.contenders:
            python = peer_python if contender.is_peer else sys.executable
            worker = start_worker(python, contender.module, contest.job | contender.options)
            workers.append((contender, stack.enter_context(worker)))
        for turn in range(repeats + 1):
            products += multiply({"turn": turn, "calls": MATMULS_PER_TURN})
            for contender, request in workers:
                if _plays(contender, turn):
                    time.sleep(SETTLE_SECONDS)
                    made = request({"turn": turn, "calls": contest.calls_per_turn})
                    calls[contender.name] += made
                    progress = f"turn {turn}, {contender.name}: {made[-1]['seconds']:.3f} s"
                    print(f"{contest.title}: {progress}", file=sys.stderr)
    return {
        "title": contest.title,
        "machine": describe_machine(),
        "processor": processor(),
        # The best, not the median: a slow product must not flatter our share of the rate.
        "matmul_gflops": max(product["flops"] / product["seconds"] for product in products) / 1e9,
        "contenders": summarise(contest.job, calls),
    }


def processor() -> str:
    """Its name, and the instructions that decide the speed of int8 and bfloat16."""
    file = Path("/proc/cpuinfo")
    text = file.read_text() if file.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    kinds = {"VNNI": "_vnni", "bfloat16": "_bf16"}
    has = [kind if flag in text else f"no {kind}" for kind, flag in kinds.items()]
    return ", ".join([re.sub(r"\(\w+\)| Processor", "", name[1]), *has]) if name else ""


def _plays(contender: Contender, turn: int) -> bool:
    if turn == 0:
        return not contender.warms_itself
    return turn == 1 or not contender.timed_once


def _save(results: dict[str, Result], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(results, indent=1) + "\n")
    partial.replace(path)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True, help="holds mnli, rte and scitail")
    parser.add_argument("--peer-python", required=True, help="has benchmarks/requirements.txt")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="of the table")
    parser.add_argument("--repeats", type=int, default=3, help="timed turns, after the warm-up")
    parser.add_argument("--pairs", type=int, default=0, help="score only this many of RTE dev")
    parser.add_argument("--again", action="store_true", help="replace rows already measured")
    parser.add_argument("--out", type=Path, default=RESULTS_FILE)
    options = parser.parse_args()
    if options.repeats < 1 or options.pairs < 0:
        parser.error("--repeats must be at least 1, and --pairs at least 0")
    return options


if __name__ == "__main__":
    main()
