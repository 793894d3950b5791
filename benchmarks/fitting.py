"""How long fitting takes: python -m benchmarks.fitting --suite-dir DIR

Each command runs once, in a new process, so download the models first. Finished rows are skipped.
"""

import argparse
import json
import logging
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS, Record, append_record, read_records
from benchmarks.scaling import measure, write_csv
from benchmarks.suite.problems import Problem, Rows
from ufo_jax import UFOEntail
from ufo_jax.experiments.tables import markdown_table

_ADDED = 20


def ten_labels(suite: Path, count: int) -> Rows:
    """Of Banking77's first ten intents, in turn."""
    items, labels = Problem(suite / "banking77").rows("pool")
    own = [
        [n for n, label in enumerate(labels) if label == name] for name in sorted({*labels})[:10]
    ]
    rows = [n for turn in zip(*own, strict=False) for n in turn][:count]
    return [items[n] for n in rows], [labels[n] for n in rows]


def _csv(file: Path, rows: Rows) -> str:
    return write_csv(
        file, [["text", "label"], *([a["text"], b] for a, b in zip(*rows, strict=True))]
    )


def command(*arguments: str) -> Record:
    found = measure(["-m", "ufo_jax", *arguments])
    return {"seconds": found["seconds"], "peak_gb": round(found["peak_gb"], 1)}


def fit_and_add(first: Rows, more: Rows, folder: Path) -> list[Record]:
    model = str(folder / "model")
    return [
        command("fit", _csv(folder / "first.csv", first), "--model", "small", "--out", model),
        command("add", model, _csv(folder / "more.csv", more)),
    ]


def refit(problem: Problem, rows: Rows) -> Record:
    """The median of three fits after a first one."""
    model, seconds = UFOEntail(problem.task, "small", progress=False), []
    for _ in range(4):
        began = time.perf_counter()
        model.fit(*rows)
        seconds.append(time.perf_counter() - began)
    return {"seconds": round(median(seconds[1:]), 2)}


def many_rows(suite: Path, count: int, encoder: str, folder: Path) -> Record:
    """Each text is the first half of one of CLINC150's, and the second of another of its intent."""
    (items, labels), random = Problem(suite / "clinc150").rows("pool"), np.random.default_rng(0)
    names = sorted({*labels})[:10]
    texts = {
        name: [a["text"].split() for a, b in zip(items, labels, strict=True) if b == name]
        for name in names
    }
    rows = [["text", "label"]]
    for row in range(count):
        own = texts[name := names[row % 10]]
        first, second = (own[n] for n in random.integers(len(own), size=2))
        rows.append(
            [" ".join([*first[: len(first) // 2], *second[len(second) // 2 :], str(row)]), name]
        )
    fit = ["fit", write_csv(folder / "many.csv", rows), "--out", str(folder / f"many{count}")]
    return command(*fit, "--model", "small", "--encoder", encoder)


def table() -> str:
    rows = [
        [run["name"], f"{run['seconds']:g}", str(run.get("peak_gb", ""))]
        for run in read_records(RESULTS, "fitting")
    ]
    return markdown_table(["", "Seconds", "Peak GB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite-dir", type=Path, required=True)
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--encoder", default="default", help="for those many rows")
    options = parser.parse_args()
    logging.getLogger("ufo_jax").setLevel(logging.ERROR)
    suite, done = options.suite_dir, {run["name"] for run in read_records(RESULTS, "fitting")}

    def record(names: list[str], run: Callable[[Path], list[Record]]) -> None:
        if names[0] not in done:
            with tempfile.TemporaryDirectory() as folder:
                for name, found in zip(names, run(Path(folder)), strict=True):
                    append_record(
                        RESULTS, "fitting", {"name": name, **found, "machine": describe_machine()}
                    )
                    print(name, json.dumps(found), flush=True)

    def timed(name: str, first: Rows, more: Rows) -> None:
        names = [f"`fit`, {name}", f"`add` of {_ADDED} rows to that"]
        record(names, lambda folder: fit_and_add(first, more, folder))

    problem = Problem(suite / "sst2")
    items, labels = problem.rows("dev")
    timed("`sst2`, k = 10", problem.examples(10, 0), (items[:_ADDED], labels[:_ADDED]))
    items, labels = ten_labels(suite, 100 + _ADDED)
    timed("ten intents, k = 10", (items[:100], labels[:100]), (items[100:], labels[100:]))
    intents, spans = Problem(suite / "banking77"), Problem(suite / "wnut17")
    record(
        ["A refit, 300 examples of ten intents"], lambda _: [refit(intents, ten_labels(suite, 300))]
    )
    items, labels = spans.rows("pool")
    record(
        ["A refit, 100 sentences of `wnut17`"],
        lambda _: [refit(spans, (items[:100], labels[:100]))],
    )
    for count in options.rows:
        name = f"`fit`, {count:,} short rows"
        record(
            [name], lambda folder, count=count: [many_rows(suite, count, options.encoder, folder)]
        )
    print(table())


if __name__ == "__main__":
    main()
