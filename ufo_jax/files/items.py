"""A file as a stream of a task's items."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from ufo_jax.files import label_cells
from ufo_jax.files.cells import CellError, as_text
from ufo_jax.files.columns import ColumnChooser
from ufo_jax.files.exports import refuse_unread_annotations, tool_columns
from ufo_jax.files.field_columns import FieldColumns, find_fields
from ufo_jax.files.label_cells import Labels, SeveralLabels, mostly_marks
from ufo_jax.files.limits import HEADER_SEARCH_ROWS, SAMPLE_ROWS
from ufo_jax.files.names import ROW_NUMBERS, SPAN_ROLES, plain_name
from ufo_jax.files.nested import cell_at
from ufo_jax.files.offsets import span_list
from ufo_jax.files.shaping import Item, checked_cell, item_of, offered_answers
from ufo_jax.files.span_cells import MARK
from ufo_jax.files.span_layout import Marking, find_marking, spans_of, text_of
from ufo_jax.files.table import Origin, Table, TableRow, listed, peeked, shown
from ufo_jax.files.unread import UnreadProse
from ufo_jax.tasks.items import is_absent
from ufo_jax.tasks.labels import Label


class ItemRow(NamedTuple):
    number: int  # counts data rows from 1
    item: Item | None  # None when there is a problem
    label: Labels | None  # None when missing
    cells: dict[str, object]
    problem: str | None


class Wanted(NamedTuple):
    labelled: bool
    multi_label: bool
    labels: Sequence[Label] | None
    ordinal: bool
    partly_labelled: bool


class ItemStream:
    """The rows of one file, to be read once. It closes the file at its end, or on `close`."""

    def __init__(
        self, table: Table, chooser: ColumnChooser, origin: Origin, files: ExitStack, want: Wanted
    ) -> None:
        labelled, multi_label, labels, self.ordinal, self._partly_labelled = want
        self.origin, self.known_labels = origin, labels or ()
        self._known = {str(label) for label in self.known_labels}
        self.header, self.types = table.header, table.types
        self.plain_text, self.keeps_unread = table.plain_text, table.layout.keeps_unread
        self.answer_columns = [*table.answers, *tool_columns(table.layout, table.header)]
        self._chooser, self._multi_label, self._labelled = chooser, multi_label, labelled
        # The first rows show what the columns hold. One column leaves nothing in doubt.
        start, table = peeked(table, HEADER_SEARCH_ROWS if len(table.header) > 1 else 0)
        self._layout = chooser.layout(table.header, start)
        self._marks: dict[str, list[str]] = {}
        self._label_columns: list[str] = []
        self._known_columns = dict.fromkeys(table.header)
        if multi_label and self.kind != "classification":
            raise origin.error(
                f"--multi-label is for classification, not {self.kind}; leave it out, or pass "
                "--task classification"
            )
        table = self._check_paths(table)
        table = self._gather_repeats(self._find_labels(table))
        if labelled and not self.has_labels:
            refuse_unread_annotations(start, origin)
        self._unread = UnreadProse([*table.aside, *chooser.aside_in(table.header)], origin)
        self._unread.refuse(start[:HEADER_SEARCH_ROWS], self._layout)
        self._files = files.pop_all()
        self._rows = self._read(table.records)

    @property
    def kind(self) -> str:
        return self._layout.kind

    @property
    def columns(self) -> dict[str, list[str]]:
        """The columns that play each role."""
        return self._layout.columns | self._marks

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

    def _check_paths(self, table: Table) -> Table:
        """A misspelt field would otherwise read as a column of empty cells."""
        for role, columns in self.columns.items():
            for path in columns:
                if path not in self.header and role != "label":
                    start, table = peeked(table, SAMPLE_ROWS)
                    if start and all(cell_at(row.cells, path) is None for row in start):
                        raise self.origin.error(f"there is no field {shown(path)}; mend --column")
        return table

    def _gather_repeats(self, table: Table) -> Table:
        """A name may be repeated among unused columns or, as Jira does it, once for each label."""
        for role, columns in self.columns.items():
            for name in table.repeats.keys() & columns:
                if role != "label" or len(columns) > 1 or not self._multi_label:
                    mend = "pass --multi-label, or " if role == "label" else ""
                    message = f"{len(table.repeats[name])} columns are named {shown(name)}; {mend}"
                    if self._labelled or role != "label":
                        raise self.origin.error(f"{message}rename or remove all but one")
                self._label_columns = table.repeats[name]
        return table

    def _find_labels(self, table: Table) -> Table:
        """Without a column of labels, each column of 0 and 1 is a label."""
        is_settled = self._chooser.is_chosen("label") or len(self.columns.get("label", ())) > 1
        if is_settled or not (self._multi_label and self._labelled):
            return table
        start, table = peeked(table, SAMPLE_ROWS)
        named = self.columns.get("label", [])
        read = [name for role, names in self.columns.items() if role != "label" for name in names]
        free = [name for name in self.header if name not in read]
        free = [name for name in free if plain_name(name) not in ROW_NUMBERS]
        marks = [name for name in free if mostly_marks(row.cells.get(name) for row in start)]
        # "topic" may be one such label among others, but "label" is the label.
        if len(marks) > 1 and all(name in marks and plain_name(name) != "label" for name in named):
            self._marks = {"label": marks}
            others = [name for name in free if name not in marks]
            but = f", not {listed(others)}" if others else ""
            message = f"the labels are the 0/1 columns {listed(marks)}{but}"
            self.origin.notice("marks", f"{message}; --column label=A,B changes that")
        return table

    def _read(self, records: Iterator[TableRow]) -> Iterator[ItemRow]:
        with self._files:
            for number, record in enumerate(records, 1):
                if record.problem:
                    problem = record.problem + f" ({record.place})" * bool(record.place)
                    yield ItemRow(number, None, None, dict.fromkeys(self.header), problem)
                    continue
                if not record.cells.keys() <= self._known_columns.keys():
                    self._admit_columns(record)
                self._unread.mention(record, self._layout)
                yield self._row(number, record)

    def _admit_columns(self, record: TableRow) -> None:
        """In JSON Lines a key, such as a fifth option, can first appear on any line."""
        new = [name for name in record.cells if name not in self._known_columns]
        self._known_columns |= dict.fromkeys(new)
        if any(map(self._chooser.is_name, new)):
            self._layout = self._chooser.layout(list(self._known_columns))
        message = f"{listed(new)} first appears here, too late for a column of a CSV or TSV output"
        self.origin.notice("late key", message, record.place)

    def _row(self, number: int, record: TableRow) -> ItemRow:
        item = label = problem = None
        try:
            item = item_of(record, self._layout, self.origin)
            if self._labelled and self.has_labels:
                label = self._label(record, item)
        except SeveralLabels as error:  # It takes a flag, which is the whole file's affair.
            raise self.origin.error(f"the label {error}", record.place) from None
        except CellError as error:
            item, problem = None, str(error) if item is None else f"the label {error}"
        return ItemRow(number, item, label, dict.fromkeys(self.header) | record.cells, problem)

    def _label(self, record: TableRow, item: Item) -> Labels | None:
        columns = self._label_columns or self.columns["label"]
        cells = {column: checked_cell(record, column, self.origin) for column in columns}
        value = label_cells.marked(cells) if len(self.columns["label"]) > 1 else cells[columns[0]]
        if self._label_columns:
            value = [*filter(as_text, cells.values())] or None
        if self._multi_label:
            return label_cells.several_labels(value, self._known, self.origin, record.place)
        return label_cells.one_label(value, offered_answers(item))


class SpanStream(ItemStream):
    """For extraction: an item is a text just as it is written, and its label is its spans."""

    marking: Marking | None = None

    @property
    def columns(self) -> dict[str, list[str]]:
        own = {role: names for role, names in self._layout.columns.items() if role == "text"}
        ways = {"spans": self.marking.spans, "fields": self.marking.fields} if self.marking else {}
        return own | {role: names for role, names in ways.items() if names}

    @property
    def has_labels(self) -> bool:
        return self.marking is not None

    @property
    def has_marks(self) -> bool:
        return bool(self.marking and self.marking.marks)

    def _find_labels(self, table: Table) -> Table:
        if not self._labelled:  # The columns of values are not prose that goes unread.
            return table._replace(aside=table.header)
        rows, table = peeked(table, None)  # The first mark may come in any row.
        if all(map(self._chooser.is_chosen, SPAN_ROLES)):
            raise self.origin.error("--column names both spans and fields; keep one")
        if rows:
            self.marking = find_marking(table, self._layout, rows, self._known, self.origin)
        read = [name for names in self.columns.values() for name in names]
        return table._replace(aside=[*table.aside, *read])

    def _row(self, number: int, record: TableRow) -> ItemRow:
        cells, spans = dict.fromkeys(self.header) | record.cells, None
        try:
            text = text_of(record, self.columns["text"], self.origin)
            if self.marking and self._partly_labelled and not MARK.search(text):
                named = [*self.marking.spans, *self.marking.fields]
                given = [cell for n in named if not is_absent(cell := cell_at(record.cells, n))]
                if all(span_list(cell) == [] for cell in given):
                    return ItemRow(number, text, [] if given else None, cells, None)
            if self.marking:
                text, spans = spans_of(record, number, text, self.marking, self.origin)
        except CellError as error:
            return ItemRow(number, None, None, cells, str(error))
        if not self.marking and any(mark["label"] in self._known for mark in MARK.finditer(text)):
            message = "marks such as [Leeds](city) are read as text here; `evaluate` reads them"
            self.origin.notice("marks", message, record.place)
        return ItemRow(number, text, spans, cells, None)


class FieldStream(ItemStream):
    """An item is a document just as it is written, and its label maps its fields to values."""

    _fields: FieldColumns | None = None

    @property
    def columns(self) -> dict[str, list[str]]:
        text = {role: names for role, names in self._layout.columns.items() if role == "text"}
        return text | ({"fields": self._fields.read} if self._fields else {})

    @property
    def has_labels(self) -> bool:
        return self._fields is not None

    def _find_labels(self, table: Table) -> Table:
        if self._labelled:
            rows, table = peeked(table, None)
            known, chosen = list(map(str, self.known_labels)), self._chooser.is_chosen("fields")
            roles = self._layout.columns
            if rows:
                self._fields = find_fields(table, roles, rows, known, self.origin, chosen=chosen)
        return table._replace(aside=table.header)  # Values are not prose that goes unread.

    def _row(self, number: int, record: TableRow) -> ItemRow:
        cells = dict.fromkeys(self.header) | record.cells
        try:
            text = text_of(record, self.columns["text"], self.origin)
            values: Any = self._fields and self._fields.values(record, self.origin)
        except CellError as error:
            return ItemRow(number, None, None, cells, str(error))
        return ItemRow(number, text, values, cells, None)
