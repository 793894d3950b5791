"""Claims against long documents of MNLI's premises: python -m benchmarks.documents DEV GENRES

DEV is MNLI's matched dev split. Copies of it often lack the genres, so each premise's is guessed
by a classifier fitted on GENRES, any MNLI rows in GLUE's layout. Each genre gives one document for
each layout. Half of the premises are set aside for tuning. Finished runs are skipped.
"""

import argparse
import csv
import random
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.records import RESULTS, append_record, read_records
from ufo_jax import UFOEntail, tasks
from ufo_jax.data.benchmarks import nli
from ufo_jax.experiments.tables import markdown_table
from ufo_jax.text.passages import split_sentences

WORDS = 2000
CLAIMS = 60  # On each document
_LAYOUTS = {
    "whole": "Each premise kept together",
    "scattered": "Its sentences scattered",
}
_READERS = {"bare": "Accuracy on the premise alone", "search": "On the document"}


class Row(NamedTuple):
    genre: str
    premise: str
    hypothesis: str
    label: str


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


def accuracy(rows: Sequence[Row], layout: str, reader: str, name: str) -> dict[str, Any]:
    """Each claim's true and given class, by its first letter."""
    text, claims = document(rows, layout)
    claims = claims[:CLAIMS]
    items = [(row.premise if reader == "bare" else text, row.hypothesis) for row in claims]
    answers = UFOEntail(tasks.Entailment(), name, precision="float32").predict(items)
    return {
        "words": len(text.split()),
        "truths": "".join(row.label[0] for row in claims),
        "answers": "".join(answer[0] for answer in answers),
    }


def accuracy_table() -> str:
    rows, runs = [], read_records(RESULTS, "documents")
    for layout, title in _LAYOUTS.items():
        cells = []
        for reader in _READERS:
            right = [
                truth == answer
                for run in runs
                if (run["model"], run["layout"], run["reader"]) == ("small", layout, reader)
                for truth, answer in zip(run["truths"], run["answers"], strict=True)
            ]
            cells.append(f"{100 * fmean(right):.1f}")
        rows.append([title, str(len(right)), *cells])
    return markdown_table(["Layout", "Claims", *_READERS.values()], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path)
    parser.add_argument("genres", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--results-dir", type=Path, default=RESULTS)
    options = parser.parse_args()
    rows = read(options.dev, options.genres)
    done = read_records(options.results_dir, "documents")
    genres = sorted({row.genre for row in rows})
    runs = (
        {"model": options.model, "layout": layout, "reader": reader, "genre": genre}
        for reader in _READERS
        for layout in _LAYOUTS
        for genre in genres
    )
    for run in runs:
        if any(run.items() <= one.items() for one in done):
            continue
        alike = [row for row in rows if row.genre == run["genre"]]
        run |= accuracy(alike, run["layout"], run["reader"], options.model)
        append_record(options.results_dir, "documents", run)


if __name__ == "__main__":
    main()
