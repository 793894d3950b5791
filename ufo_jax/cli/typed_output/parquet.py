"""Answers as Parquet. A column has the type that its file declared, or that all its cells share."""

import datetime
from collections.abc import Mapping, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from ufo_jax.cli.typed_output.spool import Spool
from ufo_jax.evaluation.spreadsheet import cell_text
from ufo_jax.files import ItemRow
from ufo_jax.files.table import stored_value
from ufo_jax.frames import arrow_column, arrow_fields
from ufo_jax.inference.answer_columns import AnswerColumn

_GROUP_ROWS, _GROUP_BYTES = 1 << 16, 16 << 20
_MISFIT = (pa.ArrowException, OverflowError, ValueError, TypeError)
_PLAIN_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    datetime.datetime: pa.timestamp("us"),
    datetime.date: pa.date32(),
    datetime.time: pa.time64("us"),
    datetime.timedelta: pa.duration("us"),
}


class ParquetTable:
    def __init__(
        self,
        spool: Spool,
        header: Sequence[str],
        declared: Mapping[str, pa.DataType],
        columns: Sequence[AnswerColumn],
    ) -> None:
        self._spool, self._header, self._columns = spool, header, columns
        self._inputs = [_InputColumn(declared.get(name)) for name in header]

    def add_answers(self, rows: Sequence[ItemRow], answers: Sequence[Sequence[Any]]) -> None:
        for column, cells in zip(self._inputs, self._spool.add(rows, answers), strict=False):
            column.admit(cells)

    def write(self, file: IO[bytes]) -> None:
        theirs = [(name, own.type) for name, own in zip(self._header, self._inputs, strict=True)]
        schema = pa.schema([*theirs, *arrow_fields(self._header, self._columns)])
        group, rows, size = [], 0, 0
        with pyarrow.parquet.ParquetWriter(file, schema) as writer:
            for chunk in self._spool:
                arrays = [
                    *map(_InputColumn.array, self._inputs, chunk),
                    *map(arrow_column, self._columns, chunk[len(theirs) :]),
                ]
                group.append(batch := pa.record_batch(arrays, schema=schema))
                rows, size = rows + len(batch), size + batch.nbytes
                if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
                    writer.write_table(pa.Table.from_batches(group))
                    group, rows, size = [], 0, 0
            if group:
                writer.write_table(pa.Table.from_batches(group))


class _InputColumn:
    """It is text as soon as its cells fit no one type."""

    def __init__(self, declared: pa.DataType | None) -> None:
        self._declared = declared
        self._seen: set[pa.DataType] = set()
        self._is_text = self._has_long_number = False

    def admit(self, cells: Sequence[object]) -> None:
        if self._is_text:
            return
        if self._declared is not None:
            try:
                self.array(cells)
            except _MISFIT:  # The reader has reshaped it.
                self._is_text = True
            return
        values = _values(cells)
        self._seen.update(_type_of(value) for value in values if value not in (None, []))
        whole = [abs(value) for value in values if type(value) is int]
        self._has_long_number |= max(whole, default=0) > 1 << 53  # A float would round it.
        self._is_text = pa.string() in self._seen or max(whole, default=0) >= 1 << 63

    @property
    def type(self) -> pa.DataType:
        if self._is_text:
            return pa.string()
        if self._declared is not None:
            return self._declared
        if self._seen == {pa.int64(), pa.float64()} and not self._has_long_number:
            return pa.float64()
        return next(iter(self._seen)) if len(self._seen) == 1 else pa.string()

    def array(self, cells: Sequence[object]) -> pa.Array:
        if self.type == pa.string():
            texts = [c if c is None or isinstance(c, str) else cell_text(c) for c in cells]
            return pa.array(texts, pa.string())
        values = _values(cells) if self._declared is None else stored_value(cells)
        return pa.array(values, self.type)


def _values(cells: Sequence[object]) -> list[Any]:
    """A sheet's empty cell is read as an empty text."""
    return [None if cell == "" else stored_value(cell) for cell in cells]


def _type_of(value: object) -> pa.DataType:
    if isinstance(value, list) and all(type(inner) is str for inner in value):
        return pa.list_(pa.string())
    return _PLAIN_TYPES.get(type(value)) or pa.string()
