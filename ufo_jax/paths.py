"""Which paths the package takes, where its caches lie, and how it replaces a file safely."""

import os
import re
import uuid
from pathlib import Path

from ufo_jax.errors import InputError

# One slash, since pathlib turns gs://bucket into gs:/bucket. One letter would be a Windows drive.
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")


def local_path(path: str | os.PathLike[str], setting: str) -> Path:
    """`path` with `~` expanded. An address such as `gs://bucket/run` is refused unopened.

    Args:
        path: A file or folder, as the user gave it.
        setting: What the user calls it, such as "workdir", for the error.
    """
    if _SCHEME.match(name := os.fspath(path)):
        raise InputError(
            f"{setting} is {name!r}, an address and not a local path; mount the bucket (with "
            "gcsfuse, for example) and give the mounted folder"
        )
    return Path(path).expanduser()


def cache_root() -> Path:
    """`$UFO_JAX_CACHE`, or `~/.cache/ufo_jax`."""
    return local_path(os.environ.get("UFO_JAX_CACHE") or "~/.cache/ufo_jax", "UFO_JAX_CACHE")


def write_atomically(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Leave either the old file or the whole new one, whatever interrupts the write."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
