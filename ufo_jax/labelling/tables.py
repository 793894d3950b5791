"""The downloads, as CSV: the labels, which `fit` reads, and the answers as `predict` has them."""

import io
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from ufo_jax.errors import InputError
from ufo_jax.evaluation.display import item_fields
from ufo_jax.evaluation.spreadsheet import Spreadsheet, guarded_offsets
from ufo_jax.inference.answer_columns import answer_columns, cells_of
from ufo_jax.inference.answers import answer_items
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
    sheet = Spreadsheet(table, ",", [*fields, task.answer_field])
    for key, marks in labels.marked().items():
        item, answer = labels.entries[key].item, answer_of(task, marks, names)
        if isinstance(task, Extraction):
            spans = [span | {"text": item[span["start"] : span["end"]]} for span in answer]
            answer = guarded_offsets(spans, item)
        sheet.add({**item_fields(item), task.answer_field: answer})
    return table.getvalue()


def write_answers(
    project: Project, model: FittedModel, file: TextIO, report: Callable[[int], None]
) -> None:
    columns = answer_columns(model.task, DecisionRule())
    sheet = Spreadsheet(file, ",", project.header, columns)
    for done, (row, record) in enumerate(zip(project.rows, _records(project, model), strict=True)):
        sheet.add_answers([row], [cells_of(columns, record)])
        report(done + 1)


def _records(project: Project, model: FittedModel) -> Iterator[dict[str, Any]]:
    for first in range(0, len(project.rows), _ROWS_AT_ONCE):
        rows = project.rows[first : first + _ROWS_AT_ONCE]
        items = [InputError(row.problem) if row.problem else row.item for row in rows]
        yield from answer_items(model, items, DecisionRule())
