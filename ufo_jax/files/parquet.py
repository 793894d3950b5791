"""Parquet, a batch at a time."""

import json
import math
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow
import pyarrow.parquet

from ufo_jax.files.grid import check_header
from ufo_jax.files.nested import field, members
from ufo_jax.files.table import DoubtfulCell, MapEntry, Origin, Table, TableRow, TypedCell

_BATCH_ROWS = 256
_DAMAGE = (pyarrow.ArrowException, OSError, ValueError, OverflowError)


def read_parquet(stream: BinaryIO, origin: Origin) -> Table:
    def damaged(error: Exception) -> Exception:
        return origin.error(f"the Parquet file cannot be read ({error}); export it again")

    try:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        header = file.schema_arrow.names
        classes = _class_names(file.schema_arrow)
    except _DAMAGE as error:
        raise damaged(error) from None
    check_header(header, origin)
    if len({*header}) < len(header):
        raise origin.error("two columns have one name; rename or remove one")

    def records() -> Iterator[TableRow]:
        batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        try:
            for number, row in enumerate(rows, 1):
                row |= {name: _named(row[name], names) for name, names in classes.items()}
                yield TableRow(f"row {number}", {name: as_json(row[name]) for name in row})
        except _DAMAGE as error:
            raise damaged(error) from None

    types = {column.name: column.type for column in file.schema_arrow if column.name not in classes}
    return Table(header, records(), types=types)


def _class_names(schema: pyarrow.Schema) -> dict[str, list[object]]:
    """The columns whose numbers stand for names, as Hugging Face's datasets library records."""
    metadata = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    classes = {}
    for column in schema.names:
        feature = field(field(field(metadata, "info"), "features"), column)
        names = members(field(field(feature, "feature") or feature, "names"))
        # "choice1" and "choice2" point at columns, and "0" and "1" add nothing.
        if not all(name in schema.names or name == str(n) for n, name in enumerate(names)):
            classes[column] = names
    return classes


def _named(value: object, names: list[object]) -> object:
    if isinstance(value, list):
        return [_named(inner, names) for inner in value]
    if type(value) is not int:
        return value
    if value >= len(names):
        reason = f"is not among the {len(names)} classes that the file names; export it again"
        return DoubtfulCell.of(str(value), reason, usable=False)
    return names[value] if value >= 0 else None


def as_json(value: object) -> object:
    """The value that the same table would give as JSON."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {key: as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else MapEntry)(map(as_json, value))
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            reason = "holds bytes that are not UTF-8; store it as text"
            return DoubtfulCell.of(f"<{len(value)} bytes>", reason, usable=False).holding(value)
    return TypedCell("" if isinstance(value, float) and math.isnan(value) else value).holding(value)
