"""An output file that appears whole or not at all, and never in the place of an input."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ufo_jax.errors import InputError


def check_output(flag: str, name: str, inputs: Iterable[str | Path | None]) -> None:
    path = Path(name).expanduser()
    folder = path.resolve().parent
    if path.is_dir() or name.endswith(os.sep):
        raise InputError(f"{flag} {name!r} is a folder; name a file")
    if _is_device(path):
        return
    if not folder.is_dir():
        raise InputError(f"{flag} {name}: there is no folder {path.parent}; create it first")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{flag} {name} may not be written; name another place")
    if any(_is_same_file(path, source) for source in inputs if source):
        raise InputError(f"{flag} {name} would overwrite an input; name another file")


@contextmanager
def replacing(name: str) -> Iterator[TextIO]:
    path = Path(name).expanduser()
    if _is_device(path):
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".ufo-jax-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = name
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_device(path: Path) -> bool:
    """/dev/null or a named pipe is written to, not replaced."""
    return path.exists() and not path.is_file()


def _is_same_file(path: Path, source: str | Path) -> bool:
    with suppress(OSError):
        stat = os.stat(sys.stdin.fileno() if source == "-" else os.path.expanduser(source))
        # A file in a folder that is read is an input too.
        places = [path, *path.resolve(strict=True).parents]
        return any(os.path.samestat(place.stat(), stat) for place in places)
    return False
