"""Where the package keeps its caches, and how it writes a file without risking the old one."""

import os
import uuid
from pathlib import Path


def cache_root() -> Path:
    """`$UFO_JAX_CACHE`, or `~/.cache/ufo_jax`."""
    return Path(os.environ.get("UFO_JAX_CACHE") or Path.home() / ".cache" / "ufo_jax")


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
