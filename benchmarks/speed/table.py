"""Print the result file as Markdown: python -m benchmarks.speed.table"""

import argparse
import json
from pathlib import Path
from typing import NotRequired, TypedDict

from benchmarks.records import RESULTS
from benchmarks.speed.contests import OURS, ROWS
from ufo_jax.experiments.tables import markdown_table

RESULTS_FILE = RESULTS / "speed.json"
_COMMANDS_FILE = RESULTS / "scaling.json"
_HEADER = ["Work", "Processor", "Side", "Seconds (timings)", "Our speed-up", "Peak, GB", "Notes"]
_PROCESSORS = {"avx2": "AVX2", "avx512f": "AVX-512"}


class Side(TypedDict):
    median_seconds: float
    seconds: list[float]
    peak_gb: float
    gflops: NotRequired[float]
    compile_seconds: NotRequired[float]
    accuracy: NotRequired[float]
    batch_size: NotRequired[int | None]
    largest_difference: NotRequired[float]


class TimedContest(TypedDict):
    title: str
    machine: str
    processor: NotRequired[str]
    matmul_gflops: float
    contenders: dict[str, Side]


def render(results: dict[str, TimedContest]) -> str:
    """One table: each contest in `results`, then the commands that `benchmarks.scaling` timed."""
    lines = [line for row in ROWS if row in results for line in _contest_lines(results[row])]
    for title, run in json.loads(_COMMANDS_FILE.read_text()).items():
        seconds, peak = f"{run['seconds']:.0f} (1)", f"{run['peak_gb']:.1f}"
        lines.append([title, _processor(run["machine"]), OURS, seconds, "", peak, ""])
    return markdown_table(_HEADER, lines)


def _contest_lines(contest: TimedContest) -> list[list[str]]:
    ours = {name: side for name, side in contest["contenders"].items() if name.startswith(OURS)}
    first = next(iter(ours.values()))
    processor = "; ".join(filter(None, [_processor(contest["machine"]), contest.get("processor")]))
    lines: list[list[str]] = []
    for name, side in contest["contenders"].items():
        if name in ours:
            speed_up, notes = "", _our_notes(side, contest["matmul_gflops"])
        else:
            speed_up = "; ".join(
                f"{form.split()[-1]} " * (our is not first)
                + f"{side['median_seconds'] / our['median_seconds']:.2f}×"
                for form, our in ours.items()
            )
            notes = _peer_notes(side, first)
        work = ["", ""] if lines else [contest["title"], processor]
        seconds = f"{side['median_seconds']:.3g} ({len(side['seconds'])})"
        lines.append([*work, name, seconds, speed_up, f"{side['peak_gb']:.1f}", "; ".join(notes)])
    return lines


def _processor(machine: str) -> str:
    *_, cores, instructions = machine.split(", ")
    return f"{_PROCESSORS.get(instructions, instructions)}, {cores}"


def _our_notes(side: Side, matmul_gflops: float) -> list[str]:
    notes = []
    if "gflops" in side:
        notes.append(f"{side['gflops'] / matmul_gflops:.0%} of {matmul_gflops:.0f} GFLOP/s")
    if "compile_seconds" in side:
        notes.append(f"compiles in {side['compile_seconds']:.1f} s")
    return notes


def _peer_notes(peer: Side, ours: Side) -> list[str]:
    notes = []
    if peer.get("batch_size"):
        notes.append(f"batch {peer['batch_size']}")
        notes.append(f"accuracy {peer['accuracy']:.1f} (ours {ours['accuracy']:.1f})")
    if "largest_difference" in peer:
        notes.append(f"probabilities differ by up to {peer['largest_difference']:.1g}")
    return notes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=RESULTS_FILE)
    print(render(json.loads(parser.parse_args().file.read_text())))


if __name__ == "__main__":
    main()
