"""What the encoders have made of a model's texts, so that each is encoded once."""

import contextlib
import hashlib
import threading
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

_MOST_BYTES = 1 << 30
_MOST_SAVED_BYTES = 1 << 28
_KEY_BYTES = 16


class FeatureStore:
    """Flat float32 arrays, by encoder and content. It holds no text, only a digest of each.

    It is only a cache. Once it is full it keeps nothing more, and a `file` that is damaged or
    gone counts as empty. Several threads may use it at once.
    """

    def __init__(self, file: Path | None = None) -> None:
        self._unread = file  # Most processes only predict, and never need it.
        self._current: dict[bytes, np.ndarray] = {}
        self._earlier: dict[bytes, np.ndarray] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, scope: str, content: bytes) -> np.ndarray | None:
        key = _key(scope, content)
        with self._lock:
            self._read()
            if (found := self._earlier.pop(key, None)) is not None:
                self._keep(key, found)
                return found
            return self._current.get(key)

    def put(self, scope: str, content: bytes, value: np.ndarray) -> np.ndarray:
        flat = np.array(value, np.float32).ravel()
        with self._lock:
            self._read()
            self._keep(_key(scope, content), flat)
        return flat

    def through(
        self,
        scope: str,
        contents: Sequence[bytes],
        compute: Callable[[list[int]], Iterable[np.ndarray]],
    ) -> list[np.ndarray]:
        """An array for each content. `compute` is given the indices of the new ones, once each."""
        found = {content: self.get(scope, content) for content in contents}
        new = {content: n for n, content in enumerate(contents) if found[content] is None}
        for content, value in zip(new, compute(list(new.values())) if new else (), strict=True):
            found[content] = self.put(scope, content, value)
        return [np.asarray(found[content]) for content in contents]

    def begin_fit(self) -> None:
        """For a fit on other texts: of what is here, only what is asked for again is saved."""
        with self._lock:
            self._read()
            self._earlier, self._current, self._bytes = self._current, {}, 0

    def clear(self) -> None:
        with self._lock:
            self._unread, self._earlier, self._current, self._bytes = None, {}, {}, 0

    def to_bytes(self) -> bytes:
        with self._lock:
            self._read()
            # If not all can be saved, the smallest go first.
            keys = sorted(self._current, key=lambda key: len(self._current[key]))
            values = [self._current[key] for key in keys]
        ends = np.cumsum([len(value) for value in values], dtype=np.int64)
        count = int(np.searchsorted(ends, _MOST_SAVED_BYTES // 4, "right"))
        arrays: dict[str, np.ndarray] = {
            "keys": np.frombuffer(b"".join(keys[:count]), np.uint8),
            "ends": ends[:count],
            "values": np.concatenate([np.zeros(0, np.float32), *values[:count]]),
        }
        return safetensors.numpy.save(arrays | {"checksum": _checksum(arrays)})

    def _keep(self, key: bytes, value: np.ndarray) -> None:
        if key not in self._current and self._bytes + value.nbytes <= _MOST_BYTES:
            self._current[key] = value
            self._bytes += value.nbytes

    def _read(self) -> None:
        file, self._unread = self._unread, None
        if file is None:
            return
        with contextlib.suppress(OSError, KeyError, safetensors.SafetensorError):
            arrays = safetensors.numpy.load_file(file)
            if arrays["checksum"] == _checksum(arrays):
                keys = map(bytes, arrays["keys"].reshape(-1, _KEY_BYTES))
                for key, value in zip(
                    keys, np.split(arrays["values"], arrays["ends"]), strict=False
                ):
                    self._keep(key, value)


def _key(scope: str, content: bytes) -> bytes:
    return hashlib.blake2b(scope.encode() + b"\0" + content, digest_size=_KEY_BYTES).digest()


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    parts = (zlib.crc32(arrays[name].data) for name in ("keys", "ends", "values"))
    return np.array([sum(parts)], np.int64)
