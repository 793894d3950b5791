"""An output file that appears whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ufo_jax.errors import InputError
from ufo_jax.overwriting import refuse_changed_file, refuse_inputs, remember_file


def check_output(
    flag: str, name: str, inputs: Iterable[str | Path | None], overwrite: bool
) -> None:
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
    refuse_inputs(flag, name, inputs)
    if not overwrite:
        refuse_changed_file(flag, name)


@contextmanager
def replacing(flag: str, name: str, overwrite: bool) -> Iterator[TextIO]:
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


def _is_device(path: Path) -> bool:
    """/dev/null or a named pipe is written to, not replaced."""
    return path.exists() and not path.is_file()
