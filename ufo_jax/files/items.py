"""A file as a stream of a task's items."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import NamedTuple, Self

from ufo_jax.files.cells import CellError
from ufo_jax.files.columns import ColumnChooser
from ufo_jax.files.formats import FilePath, open_table, origin_of
from ufo_jax.files.shaping import Item, Labels, item_of, label_of
from ufo_jax.files.table import TableRow, check_limits, listed
from ufo_jax.tasks.base import Task


class ItemRow(NamedTuple):
    number: int  # counts data rows from 1
    item: Item | None  # None when there is a problem
    label: Labels | None  # None when missing
    cells: dict[str, object]
    problem: str | None


class ItemStream:
    """The rows of one file, to be read once. It closes the file at its end, or on `close`."""

    def __init__(
        self,
        path: FilePath,
        kind: str | None,
        columns: Mapping[str, str],
        multi_label: bool,
        encoding: str | None,
    ) -> None:
        self.origin = origin_of(path)
        self._multi_label = multi_label
        self._chooser = ColumnChooser(kind, columns, self.origin)
        with ExitStack() as files:
            table = open_table(path, self.origin, self._chooser.is_name, encoding, files)
            if table.plain_text and (columns or kind not in (None, "classification")):
                raise self.origin.error(
                    "no header was found, so this is plain text, which suits only classification "
                    "with no --column; add a header that names the columns"
                )
            self._layout = self._chooser.layout(table.header)
            if multi_label and self.kind != "classification":
                raise self.origin.error(f"--multi-label is for classification, not {self.kind}")
            self._files = files.pop_all()
        self.header = table.header
        self.plain_text = table.plain_text
        self._known_columns = dict.fromkeys(table.header)
        self._rows = self._read(table.records)

    @property
    def kind(self) -> str:
        return self._layout.kind

    @property
    def columns(self) -> dict[str, list[str]]:
        """The columns that play each role."""
        return self._layout.columns

    @property
    def has_labels(self) -> bool:
        return "label" in self.columns

    def __iter__(self) -> Iterator[ItemRow]:
        return self._rows

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._files.close()

    def _read(self, records: Iterator[TableRow]) -> Iterator[ItemRow]:
        with self._files:
            for number, record in enumerate(records, 1):
                check_limits(record.cells, self.origin, record.place)
                if not record.cells.keys() <= self._known_columns.keys():
                    self._admit_columns(record)
                yield self._row(number, record)

    def _admit_columns(self, record: TableRow) -> None:
        """In JSON Lines a key, such as a fifth option, can first appear on any line."""
        new = [name for name in record.cells if name not in self._known_columns]
        self._known_columns |= dict.fromkeys(new)
        if any(map(self._chooser.is_name, new)):
            self._layout = self._chooser.layout(list(self._known_columns))
        self.origin.notice(
            "late key",
            f"{listed(new)} first appears here, too late to be a column of a CSV or TSV output",
            record.place,
        )

    def _row(self, number: int, record: TableRow) -> ItemRow:
        item = label = problem = None
        try:
            item = item_of(record, self._layout, self.origin)
        except CellError as error:
            problem = str(error)
        if self.has_labels:
            column = self.columns["label"][0]
            label = label_of(record, column, item, self.origin, multi_label=self._multi_label)
        return ItemRow(number, item, label, dict.fromkeys(self.header) | record.cells, problem)


def open_items(
    path: FilePath,
    *,
    task: Task | str | None = None,
    columns: Mapping[str, str] | None = None,
    multi_label: bool = False,
    encoding: str | None = None,
) -> ItemStream:
    """Open a file, or standard input for "-", and read as far as its header.

    `task` is a task or the name of its kind; without it the columns decide. `columns` maps a
    role, such as "text", to the name of the column that plays it. `encoding` is that of a text
    file, if it is not Unicode or Windows-1252.
    """
    if isinstance(task, Task):
        multi_label, task = multi_label or task.multi_label, task.kind
    return ItemStream(path, task, columns or {}, multi_label, encoding)
