"""The real pairs that every contender is given, as (premise, hypothesis, label)."""

import json
import random
from pathlib import Path

from benchmarks.speed.worker import Job

LabelledPair = tuple[str, str, str]

SOURCE_CLASSES = ("entailment", "neutral", "contradiction")
SUPPORT_PER_CLASS = 10
SOURCE_QUERIES = 32
TARGET_QUERIES_PER_CLASS = 6


def rte_dev(data_dir: Path, limit: int) -> list[LabelledPair]:
    """All of RTE dev, or its first `limit` pairs."""
    _header, *rows = _read_tsv(data_dir / "rte" / "dev.tsv")
    return [(premise, hypothesis, label) for _, premise, hypothesis, label in rows][: limit or None]


def scitail(data_dir: Path, split: str) -> list[LabelledPair]:
    rows = _read_tsv(data_dir / "scitail" / f"scitail_1.0_{split}.tsv")
    return [
        (premise, hypothesis, "entailment" if label == "entails" else "not_entailment")
        for premise, hypothesis, label in rows
    ]


def training_job(data_dir: Path, turns: int) -> Job:
    """A SciTail episode at k = 10, with fresh source queries for each turn."""
    with (data_dir / "mnli" / "train_sample.jsonl").open(encoding="utf-8") as file:
        source = [(r["premise"], r["hypothesis"], r["label"]) for r in map(json.loads, file)]
    target = scitail(data_dir, "train")
    generator = random.Random(42)
    generator.shuffle(source)
    generator.shuffle(target)
    return {
        "source_support": _support(source, SOURCE_CLASSES),
        "source_queries": [generator.sample(source, SOURCE_QUERIES) for _ in range(turns)],
        "target_support": _support(target, ("entailment", "not_entailment")),
        "target_queries_per_class": TARGET_QUERIES_PER_CLASS,
        "trainable_layers": 5,
        "max_length": 128,
    }


def _support(pairs: list[LabelledPair], classes: tuple[str, ...]) -> list[LabelledPair]:
    by_class = ([pair for pair in pairs if pair[2] == label] for label in classes)
    return [pair for members in by_class for pair in members[:SUPPORT_PER_CLASS]]


def _read_tsv(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8") as file:
        return [line.rstrip("\n").split("\t") for line in file]
