"""The one rule for what a command may write over: its own earlier output, unchanged since.

It never writes to an input. A saved model and an export list their own files. A single file has
no room for that, so its digest is kept in the cache.
"""

import hashlib
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ufo_jax.errors import InputError, notices
from ufo_jax.files.formats import split_part
from ufo_jax.paths import cache_root, write_atomically


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def refuse_inputs(flag: str, name: str, inputs: Iterable[str | Path | None]) -> None:
    """A place in a folder that is read counts too: the next reading would take it for data."""
    path = Path(name).expanduser().resolve()
    places = [place.stat() for place in (path, *path.parents) if place.exists()]
    for source in filter(None, inputs):
        file, _ = split_part(os.fspath(source))
        with suppress(OSError):
            read = os.stat(sys.stdin.fileno() if source == "-" else os.path.expanduser(file))
            if any(os.path.samestat(place, read) for place in places):
                raise InputError(
                    f"{flag} {name} would overwrite an input, or be written inside one "
                    f"({source}); name another place"
                )


def refuse_changed_file(flag: str, name: str) -> None:
    path = Path(name).expanduser().resolve()
    if not path.is_file() or not path.stat().st_size:
        return
    with suppress(OSError):
        if _record(path).read_text() == digest_of(path):
            return
    raise InputError(
        f"{flag} {name} is not ufo-jax's own output, or has been changed since it was written, and "
        "is left as it is; name another file, or give --overwrite to replace it"
    )


def remember_file(path: Path) -> None:
    with suppress(OSError):  # Without the record, the file is only safer.
        _record(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_record(path), digest_of(path), durable=False)


def refuse_foreign_names(folder: Path, names: Iterable[str]) -> None:
    """For a folder that holds no output of ours yet, where `names` are about to be written."""
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {taken[0]}, which ufo-jax did not write and would replace; use a new "
            "folder"
        )


def refresh_summary(path: Path, content: bytes) -> None:
    """Rewrite a file that many jobs share. Refusing would stop them all, so edits are kept aside.

    The digests lie beside it, since the jobs may not share a cache.
    """
    written = path.with_name(".written")
    written.mkdir(exist_ok=True)
    (written / hashlib.sha256(content).hexdigest()).touch()
    if path.exists():
        digest = hashlib.sha256(old := path.read_bytes()).hexdigest()
        if not (written / digest).exists():
            write_atomically(kept := path.with_stem(f"{path.stem}-{digest[:8]}"), old)
            notices.warning("%s may have been edited, so it is kept as %s", path, kept.name)
    write_atomically(path, content)


def _record(path: Path) -> Path:
    return cache_root() / "written" / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]
