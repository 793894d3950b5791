"""A data set's examples, test rows and pool, from DATA/NAME/train.csv and test.csv."""

import csv
import hashlib
from pathlib import Path
from typing import NamedTuple

TEMPLATES = {
    "sst2": "The sentiment of this review is {}.",
    "cr": "The sentiment of this review is {}.",
    "agnews": "This news article is about {}.",
    "banking77": "This message is about {}.",
}
_TEST_ROWS = 500
_POOL_ROWS = {"sst2": 1000, "cr": 1000, "agnews": 1000, "banking77": 3000}

Row = tuple[str, str]  # A text, and its label


class Problem(NamedTuple):
    template: str
    labels: list[str]
    seed: int
    examples: list[Row]
    test: list[Row]
    pool: list[Row]


def load_problem(data_dir: Path, dataset: str, k: int, seed: int) -> Problem:
    train = _shuffled(_read_rows(data_dir / dataset / "train.csv"), seed)
    test = _shuffled(_read_rows(data_dir / dataset / "test.csv"), 0)[:_TEST_ROWS]
    labels = sorted({label for _, label in train})
    examples = [row for label in labels for row in [r for r in train if r[1] == label][:k]]
    pool = _shuffled(train, 7)[: _POOL_ROWS[dataset]]
    return Problem(TEMPLATES[dataset], labels, seed, examples, test, pool)


def _read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        _header, *rows = csv.reader(file)
    return [(text.strip(), label) for text, label in rows]


def _shuffled(rows: list[Row], seed: int) -> list[Row]:
    # A hash, not a generator: the order must not depend on a library's version.
    return sorted(rows, key=lambda row: hashlib.sha256(f"{seed}\t{row[0]}".encode()).digest())
