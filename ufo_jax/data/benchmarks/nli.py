"""MNLI, RTE and SciTail: (premise, hypothesis) pairs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ufo_jax.data.benchmarks import published
from ufo_jax.data.benchmarks.split import Split, in_canonical_order
from ufo_jax.errors import notices
from ufo_jax.tasks.base import ENTAILMENT, NLI_CLASSES, NOT_ENTAILMENT

# The publisher's spelling → ours.
LABELS: Mapping[str, Mapping[str, str]] = {
    "mnli": {label: label for label in NLI_CLASSES},
    "rte": {label: label for label in (ENTAILMENT, NOT_ENTAILMENT)},
    "scitail": {"entails": ENTAILMENT, "neutral": NOT_ENTAILMENT},
}
_COLUMNS = {
    "premise": ("sentence1", "premise"),
    "hypothesis": ("sentence2", "hypothesis"),
    "label": ("gold_label", "label"),
}
FIELDS = tuple(_COLUMNS)
_UNLABELLED = ("", "-", "-1")


def read_file(name: str, path: Path) -> Split[tuple[str, str]]:
    if name == "scitail":
        rows = published.read_headless_table(path, FIELDS)
    elif path.suffix == ".jsonl":
        rows = published.read_json_lines(path, _COLUMNS)
    else:
        rows = published.read_table(path, _COLUMNS)
    return from_rows(name, rows)


def has_labels(path: Path) -> bool:
    """False for GLUE's test files, which have the texts' columns alone."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline().split() != ["index", "sentence1", "sentence2"]


def from_rows(name: str, rows: Iterable[published.PublishedRow]) -> Split[tuple[str, str]]:
    spellings = LABELS[name]
    examples, skipped = [], []
    for row in rows:
        pair = (row.fields["premise"].strip(), row.fields["hypothesis"].strip())
        label = row.fields["label"].strip().lower()
        if label in _UNLABELLED or not all(pair):
            skipped.append(row.place)
        elif label in spellings:
            examples.append((pair, spellings[label]))
        else:
            raise row.error(f"the label {label[:40]!r} is not one of {', '.join(spellings)}")
    if skipped:
        notices.warning(
            "skipped %d row(s) with no label or no text, the first at %s", len(skipped), skipped[0]
        )
    return in_canonical_order(examples)
