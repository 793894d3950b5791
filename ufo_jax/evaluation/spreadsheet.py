"""Answers as CSV or TSV: the input's columns, then ours."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from ufo_jax.evaluation.display import json_text
from ufo_jax.files import ItemRow
from ufo_jax.files.guards import guarded
from ufo_jax.inference.answer_columns import AnswerColumn, beside

DELIMITERS = {".csv": ",", ".tsv": "\t"}


class Spreadsheet:
    def __init__(
        self,
        file: TextIO,
        delimiter: str,
        header: Sequence[str],
        columns: Sequence[AnswerColumn] = (),
    ) -> None:
        self._writer, self._header = csv.writer(file, delimiter=delimiter), header
        self._with_offsets = [place for place, column in enumerate(columns) if column.has_offsets]
        names = [*header, *(column.name for column in beside(header, columns))]
        self._writer.writerow(map(guarded, names))

    def add(self, cells: Mapping[str, object], answer: Iterable[object] = ()) -> None:
        row = [*map(cells.get, self._header), *answer]
        self._writer.writerow([guarded(c) if isinstance(c, str) else _cell(c) for c in row])

    def add_answers(self, rows: Iterable[ItemRow], answers: Iterable[Sequence[Any]]) -> None:
        """Each answer is the `cells_of` a record."""
        for row, answer in zip(rows, answers, strict=True):
            for place in self._with_offsets:
                spans = answer[place] and guarded_offsets(answer[place], str(row.item))
                answer = [*answer[:place], spans, *answer[place + 1 :]]
            self.add(row.cells, answer)


def guarded_offsets(spans: Iterable[Mapping[str, Any]], text: str) -> list[dict[str, Any]]:
    """Offsets count the text's cell as it is written, since other programs keep its guard."""
    guard = len(guarded(text)) - len(text)
    return [{**span, "start": span["start"] + guard, "end": span["end"] + guard} for span in spans]


def cell_text(value: object) -> str:
    return json_text(value) if isinstance(value, list | dict | bool) else str(value)


def _cell(value: object) -> object:
    if value is None or type(value) in (int, float):
        return value
    return ("false", "true")[value] if isinstance(value, bool) else guarded(cell_text(value))
