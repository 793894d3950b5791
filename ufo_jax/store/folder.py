"""A saved model's folder: the manifest, and the folder of arrays and examples that it names.

A save writes a new folder beside the old one and then replaces the manifest, which is atomic.
So the old model is whole until the new one is. A lock on the folder keeps a save from removing
what another process is writing or reading.
"""

import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy

from ufo_jax.errors import InputError, notices
from ufo_jax.inference.encoder import Json
from ufo_jax.paths import local_path, write_atomically
from ufo_jax.store import examples as example_file
from ufo_jax.store.arrays import join_arrays, split_arrays
from ufo_jax.store.manifest import (
    LAST_IN_ORBAX,
    LAST_WITHOUT_MIX,
    MANIFEST,
    StrPath,
    contents,
    new_manifest,
    read_manifest,
    saved_task,
)
from ufo_jax.store.questions import Model
from ufo_jax.store.tree import Opens, from_tree, to_tree
from ufo_jax.tasks import Task

ARRAYS, EXAMPLES, FEATURES = "arrays.safetensors", "examples.json", "features.safetensors"
_MEND = "copy the whole folder again, or fit again"


class Loaded(NamedTuple):
    model: Model
    settings: Json
    content: str  # Names this save, and no other.
    features: Path  # The file of its feature store, if it has one


def check_destination(path: StrPath) -> None:
    folder = local_path(path, "the folder to save in").absolute()
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file; give a folder to save the model in")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing} cannot be written to; save the model in another folder")
    if (folder / MANIFEST).exists():
        try:
            is_export = "export" in read_manifest(folder)
        except InputError as error:
            raise InputError(f"will not replace it: {error}") from None
        if is_export:
            raise InputError(f"{folder} holds an export; save the model in another folder")


def save(
    model: Model,
    settings: Json,
    path: StrPath,
    *,
    tree: Json | None = None,
    replacing: str | None = None,
    features: bytes | None = None,
) -> str:
    """Write the model, and return the name of its content.

    Args:
        tree: in place of `to_tree(model)`.
        replacing: the content that the model was built on. If another save has replaced that
            since, this one would undo it, and is refused.
        features: a feature store's. It has its own checksum, so `save_features` may replace it.
    """
    check_destination(path)
    folder = Path(path).expanduser().absolute()
    content = folder / f"ufo-{uuid.uuid4().hex[:16]}"
    fields, arrays = split_arrays(tree or to_tree(model))
    files = {
        ARRAYS: safetensors.numpy.save(arrays),
        EXAMPLES: example_file.to_json(model.task, model.examples),
    }
    checksums = {name: zlib.crc32(data) for name, data in files.items()}
    manifest = new_manifest(model.task, settings)
    manifest |= {"model": fields, "content": content.name, "checksums": checksums}
    if features is not None:
        files[FEATURES], manifest["features"] = features, True
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder, writing=True):
            if replacing and _content_of(folder) not in (None, replacing):
                raise InputError(
                    f"{folder} was saved anew after this model was loaded from it, and is left "
                    "so; these examples are not in it. Load it again, and add them again, or "
                    "calibrate again"
                )
            try:
                content.mkdir()
                for name, data in files.items():
                    write_atomically(content / name, data)
                write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
            finally:
                _remove_the_unused(folder, content)
    except OSError as error:
        raise InputError(
            f"could not save to {folder} ({error.strerror or error}); any model saved there "
            "before is whole. Free some disk space, or choose another folder"
        ) from error
    return content.name


def load(path: StrPath, task: Task | None, opener: Opens) -> Loaded:
    folder = Path(path).expanduser().absolute()
    try:
        with locked(folder, writing=False):
            manifest = read_manifest(folder)
            task, content = saved_task(folder, manifest, task), folder / manifest["content"]
            if manifest["format_version"] <= LAST_IN_ORBAX:
                from ufo_jax.store.migration import read_older

                tree, examples, settings = read_older(content, manifest, task, opener)
            else:
                read = {name: _read(content / name, manifest) for name in (ARRAYS, EXAMPLES)}
                tree = join_arrays(manifest["model"], safetensors.numpy.load(read.pop(ARRAYS)))
                examples, settings = example_file.from_json(read[EXAMPLES]), manifest["settings"]
            features = content / FEATURES
            if manifest.get("features"):
                _require(features)
        if manifest["format_version"] <= LAST_WITHOUT_MIX:
            from ufo_jax.store.migration import with_mix

            tree = with_mix(tree, task, examples)
        return Loaded(from_tree(task, tree, examples, opener), settings, content.name, features)
    except (KeyError, TypeError) as error:
        raise InputError(
            f"the model in {folder} is damaged ({error!r}); restore it, or fit it again"
        ) from error


def features_file(path: StrPath) -> Path:
    """Where the model saved at `path` keeps its feature store."""
    return Path(path).expanduser().absolute() / read_manifest(path)["content"] / FEATURES


def save_features(folder: Path, content: str, features: bytes) -> None:
    """Only into that same save. It is a cache, so a folder that cannot be written does no harm."""
    with suppress(OSError), locked(folder, writing=True):
        if _content_of(folder) == content:
            write_atomically(folder / content / FEATURES, features)


def _require(file: Path) -> None:
    if not file.is_file():
        raise InputError(f"{file} is missing; {_MEND}")


def _read(file: Path, manifest: Json) -> bytes:
    _require(file)
    data = file.read_bytes()
    if zlib.crc32(data) != manifest["checksums"][file.name]:
        raise InputError(f"{file} is damaged or cut short; {_MEND}")
    return data


@contextmanager
def locked(folder: Path, *, writing: bool) -> Iterator[None]:
    """Locking the folder itself needs no right to write, and leaves nothing behind after a kill."""
    with ExitStack() as held:
        with suppress(ImportError, OSError):  # Where there are no locks, one process still works.
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX if writing else fcntl.LOCK_SH)
            held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # A fork may share it.
        yield


def _content_of(folder: Path) -> str | None:
    return read_manifest(folder).get("content") if (folder / MANIFEST).exists() else None


def _remove_the_unused(folder: Path, new: Path) -> None:
    """The manifest says whether the save took effect: Ctrl-C can land just after it did."""
    for unused in set(contents(folder)) - {new} if _content_of(folder) == new.name else {new}:
        shutil.rmtree(unused, ignore_errors=True)
        if unused.exists():
            notices.warning("could not remove %s, which may hold training texts; delete it", unused)
