"""Rows wait here until the last has come, since neither format can be finished before that."""

import pickle
from collections.abc import Iterator, Sequence
from typing import IO, Any

from ufo_jax.files import ItemRow

Columns = Sequence[Sequence[Any]]


class Spool:
    """`file` is a private temporary one."""

    def __init__(self, file: IO[bytes], header: Sequence[str]) -> None:
        self._file, self._header, self._chunks = file, header, 0

    def add(self, rows: Sequence[ItemRow], answers: Sequence[Sequence[Any]]) -> Columns:
        """Returns the chunk as columns: the input's, then ours."""
        columns: Columns = [
            *([row.cells.get(name) for row in rows] for name in self._header),
            *zip(*answers, strict=True),
        ]
        pickle.dump(columns, self._file)
        self._chunks += 1
        return columns

    def __iter__(self) -> Iterator[Columns]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._chunks))
