"""Checksummed downloads that fail at once, saying how to fetch the file by hand."""

import hashlib
import http.client
from pathlib import Path
from urllib.request import urlopen

from filelock import FileLock
from tqdm import tqdm

from ufo_jax.errors import InputError
from ufo_jax.paths import cache_root

_TIMEOUT_SECONDS = 10
_CHUNK_BYTES = 1 << 16


def fetch(url: str, sha256: str) -> Path:
    """The file's place in the cache. It is downloaded unless a sound copy is already there."""
    path = cache_root() / "downloads" / url.rsplit("/", 1)[-1]
    if _has_checksum(path, sha256):
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not _has_checksum(path, sha256):
                _download(url, sha256, path)
    except (OSError, http.client.HTTPException) as error:
        damaged = f"{path} has the wrong checksum, and " if path.is_file() else ""
        raise InputError(
            f"{damaged}the download of {url} failed ({error}); fetch it by hand and save it as "
            f"{path}, or set data_dir to a folder that holds the benchmark's files"
        ) from error
    return path


def _download(url: str, sha256: str, path: Path) -> None:
    partial = path.with_name(f"{path.name}.partial")
    try:
        with (
            urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            partial.open("wb") as file,
            tqdm(desc=path.name, total=response.length, unit="B", unit_scale=True) as progress,
        ):
            while chunk := response.read(_CHUNK_BYTES):
                progress.update(file.write(chunk))
        if not _has_checksum(partial, sha256):
            raise OSError(f"its SHA-256 checksum is not {sha256}")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _has_checksum(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256
