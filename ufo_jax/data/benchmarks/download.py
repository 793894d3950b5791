"""Checksummed downloads that fail at once, saying how to fetch the file by hand."""

import hashlib
import http.client
from pathlib import Path
from urllib.request import urlopen

from tqdm import tqdm

from ufo_jax.errors import InputError
from ufo_jax.paths import cache_root, write_atomically

_TIMEOUT_SECONDS = 10
_CHUNK_BYTES = 1 << 16


def fetch(url: str, sha256: str) -> Path:
    """The file's place in the cache. It is downloaded unless a sound copy is already there."""
    path = cache_root() / "downloads" / url.rsplit("/", 1)[-1]
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == sha256:
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            tqdm.wrapattr(response, "read", response.length, desc=path.name) as shown,
        ):
            content = b"".join(iter(lambda: shown.read(_CHUNK_BYTES), b""))
        if hashlib.sha256(content).hexdigest() != sha256:
            raise OSError(f"its SHA-256 checksum is not {sha256}")
        write_atomically(path, content)
    except (OSError, http.client.HTTPException) as error:
        damaged = f"{path} has the wrong checksum, and " if path.is_file() else ""
        raise InputError(
            f"{damaged}the download of {url} failed ({error}); fetch it by hand and save it as "
            f"{path}, or set data_dir to a folder that holds the benchmark's files"
        ) from error
    return path
