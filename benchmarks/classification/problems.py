"""The examples, test rows and templates that every system is given."""

import csv
import hashlib
from dataclasses import dataclass, field
from pathlib import Path

TEMPLATES = {
    "sst2": "The sentiment of this review is {}.",
    "cr": "The sentiment of this review is {}.",
    "agnews": "This news article is about {}.",
    "banking77": "This message is about {}.",
}
SEEDS = (42, 16, 32)
SHOTS = (2, 8)
TEST_ROWS = 500
UNLABELLED_ROWS = {"sst2": 1000, "cr": 1000, "agnews": 1000, "banking77": 3000}

Row = tuple[str, str]


@dataclass(frozen=True)
class Problem:
    """One run's data. `seed` is None, and there are no examples, for a zero-shot system."""

    template: str
    labels: list[str]
    seed: int | None
    train_texts: list[str]
    train_labels: list[str]
    test_texts: list[str]
    test_labels: list[str]
    # Training rows whose labels only `benchmarks.loop` reads. They are no part of the fingerprint.
    pool: list[Row] = field(default_factory=list, repr=False)

    @property
    def label_names(self) -> list[str]:
        """The labels as words, to go into the template."""
        return [label.replace("_", " ") for label in self.labels]

    @property
    def fingerprint(self) -> str:
        """Equal in two result rows only if both systems saw the same data."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:12]


def load_problem(data_dir: Path, dataset: str, k: int, seed: int | None) -> Problem:
    train = _shuffled(_read_rows(data_dir / dataset / "train.csv"), seed)
    test = _shuffled(_read_rows(data_dir / dataset / "test.csv"), 0)[:TEST_ROWS]
    labels = sorted({label for _, label in train})
    examples = [row for label in labels for row in [r for r in train if r[1] == label][:k]]
    return Problem(
        template=TEMPLATES[dataset],
        labels=labels,
        seed=seed,
        train_texts=[text for text, _ in examples],
        train_labels=[label for _, label in examples],
        test_texts=[text for text, _ in test],
        test_labels=[label for _, label in test],
        pool=_shuffled(train, 7)[: UNLABELLED_ROWS[dataset]],
    )


def _read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        _header, *rows = csv.reader(file)
    return [(text.strip(), label) for text, label in rows]


def _shuffled(rows: list[Row], seed: int | None) -> list[Row]:
    # A hash, not a generator: the order must not depend on each interpreter's library versions.
    return sorted(rows, key=lambda row: hashlib.sha256(f"{seed}\t{row[0]}".encode()).digest())
