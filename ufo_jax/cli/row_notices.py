"""Notices about single rows, which must not flood the terminal."""

from typing import Self

from ufo_jax.errors import notices

_SHOWN = 10


class RowNotices:
    """Names the first few rows, and gives the count of the rest on leaving."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.count = 0

    def add(self, row: int, reason: str) -> None:
        self.count += 1
        if self.count <= _SHOWN:
            notices.warning("%s, row %d: %s", self._file, row, reason)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.count > _SHOWN:
            notices.warning("%s: %d more rows have a notice", self._file, self.count - _SHOWN)
