"""Print the result file as Markdown: python -m benchmarks.speed.table"""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.speed.contests import OURS, ROWS
from ufo_jax.experiments.tables import markdown_table

RESULTS_FILE = Path("results/speed.json")

Result = dict[str, Any]


def render(results: dict[str, Result]) -> str:
    contests = [results[row] for row in ROWS if row in results]
    peers = markdown_table(
        [
            "Work",
            "Peer",
            "Peer, s (timings)",
            "Ours, s",
            "Our speed-up",
            "Peer's peak, GB",
            "Notes",
        ],
        [line for contest in contests for line in _peer_lines(contest)],
    )
    ours = markdown_table(
        ["Work", "Side", "Median, s", "Compile, s", "Peak, GB", "Share of matmul rate", "Machine"],
        [line for contest in contests for line in _our_lines(contest)],
    )
    return f"{peers}\n\n{ours}"


def _peer_lines(contest: Result) -> list[list[str]]:
    ours = _our_sides(contest)
    our_seconds = [side["median_seconds"] for side in ours.values()]
    return [
        [
            contest["title"],
            name,
            _median(peer),
            _and_cached([f"{seconds:.3g}" for seconds in our_seconds]),
            _and_cached([f"{peer['median_seconds'] / seconds:.2f}×" for seconds in our_seconds]),
            f"{peer['peak_gb']:.1f}",
            _notes(peer, ours[OURS]),
        ]
        for name, peer in contest["contenders"].items()
        if name not in ours
    ]


def _our_lines(contest: Result) -> list[list[str]]:
    rate = contest["matmul_gflops"]
    return [
        [
            contest["title"],
            name,
            f"{side['median_seconds']:.3g}",
            f"{side['compile_seconds']:.1f}" if "compile_seconds" in side else "",
            f"{side['peak_gb']:.1f}",
            f"{side['gflops'] / rate:.0%} of {rate:.0f} GFLOP/s",
            contest["machine"],
        ]
        for name, side in _our_sides(contest).items()
    ]


def _our_sides(contest: Result) -> dict[str, Result]:
    return {name: side for name, side in contest["contenders"].items() if name.startswith(OURS)}


def _median(side: Result) -> str:
    return f"{side['median_seconds']:.3g} ({len(side['seconds'])})"


def _and_cached(cells: list[str]) -> str:
    return cells[0] if len(cells) == 1 else f"{cells[0]}; cached {cells[1]}"


def _notes(peer: Result, ours: Result) -> str:
    notes = []
    if peer.get("batch_size"):
        notes.append(f"batch {peer['batch_size']}")
        notes.append(f"accuracy {peer['accuracy']:.1f} (ours {ours['accuracy']:.1f})")
    if "largest_difference" in peer:
        notes.append(f"probabilities differ by up to {peer['largest_difference']:.1g}")
    return "; ".join(notes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=RESULTS_FILE)
    print(render(json.loads(parser.parse_args().file.read_text())))


if __name__ == "__main__":
    main()
