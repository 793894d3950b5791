"""Claims against long documents of MNLI's premises: python -m benchmarks.documents DEV GENRES

DEV is MNLI's matched dev split. Copies of it often lack the genres, so each premise's is guessed
by a classifier fitted on GENRES, any MNLI rows in GLUE's layout. Each genre gives one document for
each layout. Half of the premises are set aside for tuning. Finished runs are skipped.
"""

import argparse
import csv
import random
import time
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS, append_record, read_records
from ufo_jax import UFOEntail, tasks
from ufo_jax.data.benchmarks import nli
from ufo_jax.experiments.tables import markdown_table
from ufo_jax.text.passages import split_sentences

WORDS = 2000
# Claims on each document. Reading every window is slow, so it gets only the first few.
CLAIMS = {"bare": 60, "search": 60, "windows": 10}
TIMED_CLAIMS = 20


class Row(NamedTuple):
    genre: str
    premise: str
    hypothesis: str
    label: str


class Windowed(tasks.Entailment):
    """Reads a long premise as models of formats 1 and 2 do."""

    def pairs(self, item: tuple[str, str]) -> list[tasks.Pair]:
        return [tasks.Pair(*item)]


def read(dev: Path, genres: Path, *, tuning: bool = False) -> list[Row]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    with genres.open(encoding="utf-8") as lines:
        known = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), lowercase=False)
    guesser = make_pipeline(letters, LinearSVC(random_state=0))
    guesser.fit([row["sentence1"] for row in known], [row["genre"] for row in known])
    half = [
        (*pair, label)
        for pair, label in zip(*nli.read_file("mnli", dev), strict=True)
        if zlib.crc32(pair[0].encode()) % 2 == tuning
    ]
    guessed = guesser.predict([premise for premise, *_ in half]).tolist()
    return [Row(genre, *row) for genre, row in zip(guessed, half, strict=True)]


def _closed(text: str) -> str:
    return text if text.rstrip("\"')").endswith((".", "!", "?")) else f"{text}."


def _filling(premises: Sequence[str]) -> Iterator[str]:
    words = 0
    for premise in premises:
        if words > WORDS:
            return
        words += len(premise.split())
        yield premise


def document(rows: Sequence[Row], layout: str) -> tuple[str, list[Row]]:
    """A document of one genre's premises, and the rows that it decides.

    "scattered" takes only premises of several sentences, and sets those at equal distances.
    """
    draw = random.Random(0)
    premises = sorted({row.premise for row in rows})
    draw.shuffle(premises)
    if layout == "whole":
        held = parts = list(_filling(premises))
    else:
        held = [premise for premise in premises if len(split_sentences(premise)) > 1][:20]
        others = list(_filling([premise for premise in premises if premise not in held]))
        places = [(number / len(others), premise) for number, premise in enumerate(others)]
        for sentences in map(split_sentences, held):
            start = draw.random()
            places += [((start + n) / len(sentences), one) for n, one in enumerate(sentences)]
        parts = [part for _, part in sorted(places)]
    decided = [row for row in rows if row.premise in held]
    return " ".join(map(_closed, parts)), draw.sample(decided, len(decided))


def _model(reader: str, name: str) -> UFOEntail:
    return UFOEntail(Windowed() if reader == "windows" else tasks.Entailment(), name)


def accuracy(rows: Sequence[Row], layout: str, reader: str, name: str) -> dict[str, Any]:
    """Each claim's true and given class, by its first letter."""
    text, claims = document(rows, layout)
    claims = claims[: CLAIMS[reader]]
    items = [(row.premise if reader == "bare" else text, row.hypothesis) for row in claims]
    return {
        "words": len(text.split()),
        "truths": "".join(row.label[0] for row in claims),
        "answers": "".join(answer[0] for answer in _model(reader, name).predict(items)),
    }


def timing(rows: Sequence[Row], reader: str, name: str) -> dict[str, Any]:
    """With the models loaded and compiled, on a document that they have not seen."""
    model = _model(reader, name)
    other, claims = document(rows, "scattered")
    warming = 2 if reader == "windows" else TIMED_CLAIMS
    model.predict([(other.upper()[:6000], row.hypothesis) for row in claims[:warming]])
    text, claims = document(rows, "whole")
    wall, cpu = time.perf_counter(), time.process_time()
    model.predict([(text, row.hypothesis) for row in claims[:TIMED_CLAIMS]])
    return {
        "seconds": round(time.perf_counter() - wall, 2),
        "cpu_seconds": round(time.process_time() - cpu, 2),
        "machine": describe_machine(),
    }


def accuracy_table() -> str:
    rows, runs = [], read_records(RESULTS, "documents")
    for layout in ("whole", "scattered"):
        for most, readers in ((None, ["bare", "search"]), (CLAIMS["windows"], list(CLAIMS))):
            for reader in readers:
                both = [
                    letters
                    for run in runs
                    if (run["model"], run["layout"], run["reader"]) == ("small", layout, reader)
                    for letters in list(zip(run["truths"], run["answers"], strict=True))[:most]
                ]
                shares = (
                    fmean(truth == answer for truth, answer in both if truth in classes)
                    for classes in ("enc", *"enc")
                )
                rows.append([layout, str(len(both)), reader, *(f"{100 * x:.1f}" for x in shares)])
    recalls = ["Entailment", "Neutral", "Contradiction"]
    return markdown_table(["Layout", "Claims", "Reading", "Accuracy", *recalls], rows)


def timing_table() -> str:
    rows = [
        [run["reader"], f"{run['seconds']:.1f}", f"{run['cpu_seconds']:.1f}", run["machine"]]
        for run in read_records(RESULTS, "documents")
        if (run["model"], run["layout"]) == ("small", "timed")
    ]
    return markdown_table(["Reading", "Seconds", "CPU-seconds", "Machine"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path)
    parser.add_argument("genres", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--readers", nargs="+", choices=CLAIMS, default=list(CLAIMS))
    parser.add_argument("--time", action="store_true", help="time 20 claims on one document")
    parser.add_argument("--results-dir", type=Path, default=RESULTS)
    options = parser.parse_args()
    rows = read(options.dev, options.genres)
    done = read_records(options.results_dir, "documents")
    genres = ["government"] if options.time else sorted({row.genre for row in rows})
    runs = (
        {"model": options.model, "layout": layout, "reader": reader, "genre": genre}
        for reader in options.readers
        for layout in (["timed"] if options.time else ["whole", "scattered"])
        for genre in genres
    )
    for run in runs:
        if any(run.items() <= one.items() for one in done):
            continue
        alike = [row for row in rows if row.genre == run["genre"]]
        if options.time:
            run |= timing(alike, run["reader"], options.model)
        else:
            run |= accuracy(alike, run["layout"], run["reader"], options.model)
        append_record(options.results_dir, "documents", run)


if __name__ == "__main__":
    main()
