"""Whole commands at one size and at ten times it: python -m benchmarks.scaling --data-dir DATA"""

import argparse
import csv
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS
from ufo_jax.experiments.tables import markdown_table

RESULTS_FILE = RESULTS / "scaling.json"


def measure(arguments: list[str]) -> dict[str, float]:
    start, command = time.perf_counter(), [sys.executable, *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments[:4]} failed")
    return {"seconds": round(time.perf_counter() - start, 1), "peak_gb": usage.ru_maxrss / 2**20}


def write_csv(file: Path, rows: list[list[str]]) -> str:
    with file.open("w", newline="") as opened:
        csv.writer(opened).writerows(rows)
    return str(file)


def commands(data: Path, folder: Path) -> Iterator[tuple[str, list[str]]]:
    ufo = ["-m", "ufo_jax"]
    with (data / "banking77" / "train.csv").open(newline="") as file:
        _, *banking = csv.reader(file)
    texts = sorted({text for text, _ in banking}, key=lambda text: (len(text), text))[:2500]
    claims = ["It is urgent.", "Money is lost.", "A card broke.", "All is well."]
    pairs = [list(pair) for pair in itertools.product(texts, claims)]
    for rows in (1000, 10_000):
        sample = [["premise", "hypothesis"], *pairs[:: 10_000 // rows]]
        predict = ["predict", "small", write_csv(folder / "pairs.csv", sample)]
        yield f"`predict`, {rows:,} short pairs", ufo + predict
    names = sorted({label for _, label in banking})
    places = ["", "_abroad", "_online", "_today", "_again", "_by_phone", "_at_home"]
    labels = [name + place for place in places for name in names]
    some = write_csv(folder / "texts.csv", [["text"], *([text] for text, _ in banking[::50])])
    for count in (10, 500):
        flags = [f"--label={label}" for label in labels[:count]]
        yield f"`predict`, 201 texts, {count} labels", [*ufo, "predict", "small", some, *flags]
    for model, k in (("small", 10), ("small", 100), ("large", 10)):
        fields = {"model": model, "k": k, "data_dir": data, "eval_limit": 50}
        flags = [f"--config.{name}={value}" for name, value in fields.items()]
        run = ["train.py", "--config=configs/scitail.py", f"--workdir={folder}/{model}{k}"]
        yield f"`train.py`, SciTail, `{model}`, k = {k}, 50 items scored", run + flags


def render(results: dict[str, dict[str, Any]]) -> str:
    rows = [
        [name, f"{one['seconds']:.0f}", f"{one['peak_gb']:.1f}", one["machine"]]
        for name, one in results.items()
    ]
    return markdown_table(["Command", "Seconds", "Peak memory, GB", "Machine"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    results = json.loads(RESULTS_FILE.read_text()) if RESULTS_FILE.exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        for title, arguments in commands(parser.parse_args().data_dir, Path(folder)):
            if title not in results:
                results[title] = measure(arguments) | {"machine": describe_machine()}
                RESULTS_FILE.write_text(json.dumps(results, indent=1) + "\n")
    print(render(results))


if __name__ == "__main__":
    main()
