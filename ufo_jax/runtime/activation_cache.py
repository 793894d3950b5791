"""Frozen activations, bounded in size: on disk between runs, or in memory within one."""

import contextlib
import hashlib
import io
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from ufo_jax.paths import write_atomically


class Cache(Protocol):
    """`scope` names the model, its revision, the depth and the precision."""

    closed: bool

    def get(self, scope: str, tokens: np.ndarray) -> np.ndarray | None: ...

    def put(self, scope: str, tokens: np.ndarray, value: np.ndarray) -> None: ...


def through(
    cache: Cache | None,
    scope: str,
    sequences: Sequence[np.ndarray],
    compute: Callable[[Sequence[np.ndarray]], Iterable[np.ndarray]],
) -> list[np.ndarray]:
    """Compute each distinct sequence once, and only if the cache lacks it."""
    distinct = {tokens.tobytes(): tokens for tokens in sequences}
    found = {}
    if cache is not None:
        stored = {key: cache.get(scope, tokens) for key, tokens in distinct.items()}
        found = {key: value for key, value in stored.items() if value is not None}
    missing = [key for key in distinct if key not in found]
    computed = compute([distinct[key] for key in missing]) if missing else ()
    for key, value in zip(missing, computed, strict=True):
        found[key] = value
        if cache is not None:
            cache.put(scope, distinct[key], value)
    return [found[tokens.tobytes()] for tokens in sequences]


def through_together(
    cache: Cache | None,
    scope: str,
    sequences: Sequence[np.ndarray],
    compute: Callable[[Sequence[np.ndarray]], Iterable[np.ndarray]],
) -> list[np.ndarray]:
    """`through`, with one entry for all: a value's last bits depend on what it was packed with.

    Each value has a row for each token, and the same number of rows besides.
    """
    joined = np.concatenate([np.append(tokens, -1) for tokens in sequences])
    (rows,) = through(
        cache, scope, [joined], lambda _: [np.vstack(through(None, scope, sequences, compute))]
    )
    lengths = np.array([len(tokens) for tokens in sequences])
    besides = (len(rows) - lengths.sum()) // len(sequences)
    return np.split(rows, np.cumsum(lengths + besides)[:-1])


class MemoryCache:
    """Keeps what comes first. A fit goes round its examples, so evicting would lose them all.

    Each scope has the limit to itself, so that large states leave room for small summaries.
    """

    def __init__(self, limit_bytes: int) -> None:
        self._limit, self.closed = limit_bytes, False
        self._used: Counter[str] = Counter()
        self._values: dict[tuple[str, bytes], np.ndarray] = {}

    def get(self, scope: str, tokens: np.ndarray) -> np.ndarray | None:
        return self._values.get((scope, tokens.tobytes()))

    def put(self, scope: str, tokens: np.ndarray, value: np.ndarray) -> None:
        if self._used[scope] + value.nbytes <= self._limit:
            self._values[scope, tokens.tobytes()] = value
            self._used[scope] += value.nbytes

    def close(self) -> None:
        """Free the memory, and keep nothing more."""
        self._limit, self.closed = 0, True
        self._values.clear()


class ActivationCache:
    """One file a sequence, so that jobs can share the folder without a lock.

    It is only a cache: a file that is damaged or cannot be written counts as absent.
    """

    closed = False

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self._folder = folder
        self._limit = limit_bytes
        self._written = limit_bytes  # Makes the first write check what earlier runs left.

    def _file(self, scope: str, tokens: np.ndarray) -> Path:
        key = hashlib.sha256(scope.encode() + b"\0" + tokens.tobytes()).hexdigest()
        return self._folder / key[:2] / f"{key[2:40]}.activation"

    def get(self, scope: str, tokens: np.ndarray) -> np.ndarray | None:
        file = self._file(scope, tokens)
        try:
            value = np.load(file)
            os.utime(file)
        except (OSError, ValueError, EOFError):
            return None
        return value

    def put(self, scope: str, tokens: np.ndarray, value: np.ndarray) -> None:
        slack = self._limit // 10
        content = io.BytesIO()
        np.save(content, value)
        if content.tell() > slack:
            return
        if self._written + content.tell() > slack:
            self._shrink_to(self._limit - slack)
            self._written = 0
        file = self._file(scope, tokens)
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, content.getvalue(), durable=False)
        self._written += content.tell()

    def clear(self) -> None:
        self._shrink_to(0)
        for folder in (*self._folder.glob("??"), self._folder):
            with contextlib.suppress(OSError):
                folder.rmdir()

    def _shrink_to(self, size: int) -> None:
        """Remove the least recently used files."""
        entries = []
        for file in self._folder.glob("*/*.activation"):
            with contextlib.suppress(OSError):
                status = file.stat()
                entries.append((status.st_mtime_ns, status.st_size, file))
        total = sum(entry[1] for entry in entries)
        for _, file_size, file in sorted(entries):
            if total <= size:
                break
            file.unlink(missing_ok=True)
            total -= file_size
