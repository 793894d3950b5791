"""The downloads, as CSV: the labels, which `fit` reads, and the answers as `predict` has them."""

import io
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TextIO

from ufo_jax.errors import InputError
from ufo_jax.evaluation import spreadsheet
from ufo_jax.evaluation.display import item_fields
from ufo_jax.evaluation.spreadsheet import ANSWER_KEYS, SPAN_KEYS, Spreadsheet
from ufo_jax.inference.answers import answer_items, for_printing
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.labelling.project import Project
from ufo_jax.labelling.scheme import answer_of, names_of
from ufo_jax.tasks import Extraction

_ROWS_AT_ONCE = 32


def labels_table(project: Project) -> str:
    """Texts that have left the file are in it too."""
    labels, task, table = project.ledger.labels, project.task, io.StringIO()
    names, fields = names_of(labels.classes), item_fields(project.pool.items[project.pool.keys[0]])
    sheet = Spreadsheet(table, ",", list(fields), [task.answer_field])
    for key, marks in labels.marked().items():
        item, answer = labels.entries[key].item, answer_of(task, marks, names)
        cells: Mapping[str, object] = {"label": answer}
        if isinstance(task, Extraction):
            spans = [span | {"text": item[span["start"] : span["end"]]} for span in answer]
            cells = spreadsheet.span_cells({"spans": spans}, item, {})
        sheet.add(item_fields(item), cells)
    return table.getvalue()


def write_answers(
    project: Project, model: FittedModel, file: TextIO, report: Callable[[int], None]
) -> None:
    spans = isinstance(model.task, Extraction)
    columns = spreadsheet.span_columns(model.task.answers(None)) if spans else {}
    sheet = Spreadsheet(file, ",", project.header, [*columns, *SPAN_KEYS] if spans else ANSWER_KEYS)
    for done, (row, record) in enumerate(zip(project.rows, _records(project, model), strict=True)):
        answer = for_printing(row.number, record)
        sheet.add(
            row.cells, spreadsheet.span_cells(answer, str(row.item), columns) if spans else answer
        )
        report(done + 1)


def _records(project: Project, model: FittedModel) -> Iterator[dict[str, Any]]:
    for first in range(0, len(project.rows), _ROWS_AT_ONCE):
        rows = project.rows[first : first + _ROWS_AT_ONCE]
        items = [InputError(row.problem) if row.problem else row.item for row in rows]
        yield from answer_items(model, items, DecisionRule())
