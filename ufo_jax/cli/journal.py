"""The answers that `predict --out` has so far, from which the same command goes on after a stop.

It holds a line for each chunk of items, and no copy of them. Each line is signed with the job
and its items, so an answer is only ever used for the question that it answered.
"""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, Self

from ufo_jax.cli import terminal
from ufo_jax.cli.output_file import beside
from ufo_jax.errors import notices
from ufo_jax.tasks.base import Item

_SUFFIX = ".ufo-jax-partial"


class Journal:
    """Leaving it without an error removes it, so it must outlast the writing of the output."""

    def __init__(self, out: str) -> None:
        self._path = beside(Path(out).expanduser().resolve(), _SUFFIX)
        self.rows = 0  # How many of the input's are answered by it

    def __enter__(self) -> Self:
        # Private, since an answer may quote its text.
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        self._file: BinaryIO = os.fdopen(descriptor, "r+b")
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._file.close()
        if failure is None or not (self._path.exists() and self._path.stat().st_size):
            self._path.unlink(missing_ok=True)
        elif self.rows:
            terminal.tell(  # After Ctrl-C, notices are switched off.
                f"The answers to {self.rows} rows are kept in {self._path.name}; the same command "
                "goes on from there."
            )

    def discard(self) -> None:
        self._file.truncate(0)

    def answers(
        self, job: str, work_out: Callable[[list[Item]], list[Any]], items: list[Item]
    ) -> list[Any]:
        """For the next chunk. `job` tells apart all else that the answers depend on."""
        signature = hashlib.sha256(repr((job, items)).encode()).hexdigest().encode()
        start, line = self._file.tell(), self._file.readline()
        answers = _read(line, signature)
        if answers is None:
            if line and not start:
                notices.warning("the model, flags or input changed since the stop; starting again")
            answers = work_out(items)
            self._file.truncate(start)
            self._file.seek(start)
            self._file.write(b"%s %s\n" % (signature, json.dumps(answers).encode()))
            self._file.flush()
        elif not start:
            notices.info("Going on from the answers in %s", self._path.name)
        return answers


def _read(line: bytes, signature: bytes) -> list[Any] | None:
    """None for another job's line, and for one that a kill or a power cut left unfinished."""
    own, _, answers = line.partition(b" ")
    try:
        return json.loads(answers) if own == signature and line.endswith(b"\n") else None
    except ValueError:
        return None
