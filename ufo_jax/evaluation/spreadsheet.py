"""Answers as CSV or TSV: the input's columns, then ours."""

import csv
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from ufo_jax.evaluation.display import json_text
from ufo_jax.files.guards import guarded
from ufo_jax.tasks.labels import Label

DELIMITERS = {".csv": ",", ".tsv": "\t"}
ANSWER_KEYS = ("label", "confidence", "truncated", "notice")
SPAN_KEYS = ("spans", "truncated", "notice")


class Spreadsheet:
    def __init__(
        self, file: TextIO, delimiter: str, header: Sequence[str], keys: Sequence[str]
    ) -> None:
        self._writer = csv.writer(file, delimiter=delimiter)
        self._header, self._keys = header, keys
        taken = {name.strip().casefold() for name in header}
        self._writer.writerow(map(_cell, [*header, *(_unused(key, taken) for key in self._keys)]))

    def add(self, cells: Mapping[str, object], answer: Mapping[str, object]) -> None:
        self._writer.writerow(
            map(_cell, [*map(cells.get, self._header), *map(answer.get, self._keys)])
        )


def span_columns(labels: Sequence[Label]) -> dict[str, Label]:
    """In extraction, a column for each label. One that is named like ours gives way."""
    return {_unused(str(label), {*SPAN_KEYS}): label for label in labels}


def span_cells(
    answer: Mapping[str, Any], text: str, columns: Mapping[str, Label]
) -> dict[str, object]:
    """Offsets count the text's cell as it is written, since other programs keep its guard."""
    guard = len(guarded(text)) - len(text)
    spans = [
        span | {"start": span["start"] + guard, "end": span["end"] + guard}
        for span in answer["spans"]
    ]
    values = {
        name: " | ".join(span["text"] for span in spans if span["label"] == label)
        for name, label in columns.items()
    }
    return {**answer, "spans": spans, **values}


def _unused(name: str, taken: set[str]) -> str:
    while name.casefold() in taken:
        name = f"predicted_{name}"
    return name


def _cell(value: object) -> str:
    if value is None:
        return ""
    return guarded(json_text(value) if isinstance(value, bool | list | dict) else str(value))
