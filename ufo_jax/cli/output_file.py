"""An output file that appears whole or not at all."""

import glob
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from ufo_jax.errors import InputError
from ufo_jax.overwriting import refuse_changed_file, refuse_inputs, remember_file
from ufo_jax.store.manifest import MANIFEST, contents, is_saved_model

_DRAFT = ".ufo-jax-draft-"


def check_output(
    flag: str, name: str, inputs: Iterable[str | Path | None], overwrite: bool
) -> None:
    path = Path(name).expanduser()
    folder = path.resolve().parent
    if path.is_dir() or name.endswith(os.sep):
        raise InputError(f"{flag} {name!r} is a folder; name a file")
    if is_device(path):
        return
    if not folder.is_dir():
        raise InputError(f"{flag} {name}: there is no folder {path.parent}; create it first")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{flag} {name} may not be written; name another place")
    refuse_inputs(flag, name, inputs)
    if (
        path.resolve().name == MANIFEST
        and is_saved_model(folder)
        or folder in contents(folder.parent)
    ):
        raise InputError(f"{flag} {name} is part of a saved model; name another place")
    if not overwrite:
        refuse_changed_file(flag, name)


def check_report(name: str | None, inputs: Iterable[str | Path | None], overwrite: bool) -> None:
    if name is not None:
        if Path(name).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--report {name}: the report is a page; end it in .html")
        check_output("--report", name, inputs, overwrite)
    elif overwrite:
        raise InputError("--overwrite needs --report FILE; leave it out")


@contextmanager
def replacing(flag: str, name: str, overwrite: bool) -> Iterator[TextIO]:
    """The content gathers in a file that has no name, so not even a kill leaves it lying about.

    Bytes may be written to its `buffer`.
    """
    path = Path(name).expanduser()
    if is_device(path):
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    path = path.resolve()
    draft = new_draft(path)
    try:
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=path.parent) as file:
            yield file
            file.seek(0)
            left = path.parent.glob(f"{glob.escape(beside(path, _DRAFT).name)}*")
            for stale in left:  # Of a kill just here
                shutil.rmtree(stale) if stale.is_dir() else stale.unlink(missing_ok=True)
            with draft.open("xb") as copy:
                if path.exists():
                    shutil.copymode(path, draft)
                shutil.copyfileobj(cast(BinaryIO, file.buffer), copy)
                copy.flush()
                os.fsync(copy.fileno())
        if not overwrite:  # Again: it may have been edited while the model was at work.
            refuse_changed_file(flag, name)
        draft.replace(path)
        remember_file(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = name
        raise
    finally:
        draft.unlink(missing_ok=True)


def new_draft(path: Path) -> Path:
    """A name for a file or a folder, which the next run removes if a kill leaves it behind."""
    return beside(path, f"{_DRAFT}{uuid.uuid4().hex}")


def beside(path: Path, suffix: str) -> Path:
    """The name is kept short enough for any file system."""
    return path.with_name(os.fsencode(path.name)[-200:].decode(errors="ignore") + suffix)


def is_device(path: Path) -> bool:
    """/dev/null or a named pipe is written to, not replaced."""
    return path.exists() and not path.is_file()
