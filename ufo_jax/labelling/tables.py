"""The downloads, as CSV: the labels, which `fit` reads, and the answers as `predict` has them."""

import io
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from ufo_jax.errors import InputError
from ufo_jax.evaluation.display import item_fields
from ufo_jax.evaluation.spreadsheet import Spreadsheet, guarded_offsets
from ufo_jax.inference.answer_columns import answer_columns, cells_of
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.labelling.project import Project
from ufo_jax.labelling.scheme import answer_of, names_of
from ufo_jax.store.questions import Model, answer
from ufo_jax.tasks import Extraction

_ROWS_AT_ONCE = 32


def labels_table(project: Project) -> str:
    """A row for each text, and a column for each question. Texts that left the file are in it."""
    rows: dict[tuple[object, ...], dict[str, object]] = {}
    columns = [name or task.answer_field for name, task, _, _ in project.questions]
    for column, (_, task, _, ledger) in zip(columns, project.questions, strict=True):
        labels = ledger.labels
        names = names_of(labels.classes)
        for key, marks in labels.marked().items():
            item, given = labels.entries[key].item, answer_of(task, marks, names)
            if isinstance(task, Extraction):
                spans = [span | {"text": item[span["start"] : span["end"]]} for span in given]
                given = guarded_offsets(spans, item)
            fields = item_fields(item)
            rows.setdefault(tuple(map(str, fields.values())), {**fields})[column] = given
    table, pool = io.StringIO(), project.questions[0].pool
    sheet = Spreadsheet(table, ",", [*item_fields(pool.items[pool.keys[0]]), *columns])
    for cells in rows.values():
        sheet.add(cells)
    return table.getvalue()


def write_answers(
    project: Project, model: Model, file: TextIO, report: Callable[[int], None]
) -> None:
    columns = answer_columns(model.task, DecisionRule())
    sheet = Spreadsheet(file, ",", project.header, columns)
    for done, (row, record) in enumerate(zip(project.rows, _records(project, model), strict=True)):
        sheet.add_answers([row], [cells_of(columns, record)])
        report(done + 1)


def _records(project: Project, model: Model) -> Iterator[dict[str, Any]]:
    for first in range(0, len(project.rows), _ROWS_AT_ONCE):
        rows = project.rows[first : first + _ROWS_AT_ONCE]
        items = [InputError(row.problem) if row.problem else row.item for row in rows]
        yield from answer(model, items, DecisionRule())
