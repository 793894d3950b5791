"""Data frames in, and the same frames with `predict`'s columns out: Arrow, pandas and polars."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from ufo_jax.errors import InputError
from ufo_jax.files.items import ItemStream
from ufo_jax.files.nested import columns_holding
from ufo_jax.files.opening import ReadingOptions, stream_of
from ufo_jax.files.parquet import as_json
from ufo_jax.files.table import Origin, Table, TableRow
from ufo_jax.inference.answer_columns import AnswerColumn, CellType, beside, cells_of
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import chunks
from ufo_jax.inference.repeats import RecentAnswers
from ufo_jax.tasks import Task
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.items import is_absent, is_list, plain

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def arrow_fields(header: Iterable[str], columns: Iterable[AnswerColumn]) -> list[pa.Field]:
    return [pa.field(column.name, _arrow_type(column.type)) for column in beside(header, columns)]


def arrow_column(column: AnswerColumn, cells: Iterable[object]) -> pa.Array:
    return pa.array([_fitted(cell, column.type) for cell in cells], _arrow_type(column.type))


def _arrow_type(cell_type: CellType) -> pa.DataType:
    if isinstance(cell_type, list):
        return pa.list_(_arrow_type(cell_type[0]))
    if isinstance(cell_type, dict):
        return pa.struct({name: _arrow_type(own) for name, own in cell_type.items()})
    return _ARROW_TYPES[str if cell_type is object else cell_type]


def _fitted(cell: Any, cell_type: CellType) -> object:
    """Labels may be numbers and texts side by side, and a column has one type."""
    if cell is None or type(cell) is cell_type:
        return cell
    if isinstance(cell_type, list):
        return [_fitted(inner, cell_type[0]) for inner in cell]
    if isinstance(cell_type, dict):
        return {name: _fitted(cell[name], own) for name, own in cell_type.items()}
    if cell_type is object:
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell_type(cell)


class FrameReader:
    """Reads a frame's rows as a file's are read. The header alone decides each column's role.

    Attributes:
        names: the columns that it reads.
    """

    def __init__(
        self,
        header: Sequence[str],
        task: Task,
        remembered: Mapping[str, str] | None,
        columns: Mapping[str, str] | None,
    ) -> None:
        self._origin = Origin("the data frame")
        options: ReadingOptions = {"task": task, "remembered": remembered, "columns": columns}
        try:
            roles = self._stream(header, (), options).columns
        except InputError as error:
            raise InputError(f"{error} (here that flag is columns={{ROLE: NAME}})") from None
        roles = {role: paths for role, paths in roles.items() if role != "label"}
        self.names = columns_holding(chain(*roles.values()), header)
        named = {role: ",".join(paths) for role, paths in roles.items()}
        self._options: ReadingOptions = {"task": task, "columns": named}

    def items(self, rows: Iterable[Sequence[object]]) -> list[Item]:
        """Each row has a cell for each of the `names`. An unusable one gives an `InputError`."""
        records = (
            TableRow("", dict(zip(self.names, map(_cell, row), strict=True))) for row in rows
        )
        # A file's first rows decide how the rest are read, and a batch's must decide nothing.
        stream = self._stream(self.names, chain([TableRow("", {})], records), self._options)
        return [InputError(r.problem) if r.problem else r.item for r in islice(stream, 1, None)]

    def _stream(
        self, header: Sequence[str], records: Iterable[TableRow], options: ReadingOptions
    ) -> ItemStream:
        table = Table(list(header), iter(records))
        return stream_of(lambda *_: table, self._origin, ExitStack(), False, options)


def _cell(value: object) -> object:
    if isinstance(value, str | bytes):
        return as_json(value)
    if is_list(value):
        return list(map(_cell, value))
    return None if is_absent(value) else as_json(plain(value))


class FrameAnswerer:
    """`answer` gives a record for each item. One answerer may serve many batches of a frame."""

    def __init__(
        self,
        reader: FrameReader,
        columns: Sequence[AnswerColumn],
        answer: Callable[[list[Item]], Iterable[Json]],
    ) -> None:
        self._reader, self._columns, self._answer = reader, columns, answer
        self._recent = RecentAnswers()

    def __call__(self, rows: Iterable[Sequence[object]]) -> list[pa.Array]:
        items = self._reader.items(rows)
        answers = [
            answer
            for chunk in chunks(items)
            for answer in self._recent.answers(chunk, self._work_out)
        ]
        return [
            arrow_column(column, (answer[place] for answer in answers))
            for place, column in enumerate(self._columns)
        ]

    def _work_out(self, items: list[Item]) -> list[list[Any]]:
        return [cells_of(self._columns, record) for record in self._answer(items)]


def with_answers(
    given: Any,
    open_reader: Callable[[Sequence[str]], FrameReader],
    columns: Sequence[AnswerColumn],
    answer: Callable[[list[Item]], Iterable[Json]],
) -> Any:
    """`given`, a frame or a column of texts, as a frame of the same library with our columns."""
    import narwhals  # Here, since Spark's workers do without it.

    given = pa.chunked_array([given]) if isinstance(given, pa.Array) else given
    given = pa.table(given) if isinstance(given, pa.RecordBatch) else given
    try:
        frame = narwhals.from_native(given, eager_only=True, allow_series=True)
    except TypeError:
        raise InputError(
            f"this is a {type(given).__name__}; give a data frame or a column of pandas, polars or "
            "Arrow, or use predict_details"
        ) from None
    except narwhals.exceptions.DuplicateError:
        raise InputError("two columns have one name; rename or remove one") from None
    if isinstance(frame, narwhals.Series):
        frame, header = frame.alias(frame.name or "text").to_frame(), ["text"]
    else:
        header = list(map(str, frame.columns))
    reader = open_reader(header)
    read = (frame.get_column(frame.columns[header.index(name)]).to_list() for name in reader.names)
    arrays = FrameAnswerer(reader, columns, answer)(zip(*read, strict=True))
    schema = pa.schema(arrow_fields(map(str, frame.columns), columns))
    ours = narwhals.from_arrow(pa.table(arrays, schema=schema), backend=frame.implementation)
    return frame.with_columns(*ours.iter_columns()).to_native()
