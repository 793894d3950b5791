"""Arrays on disk, through orbax. Only the calling host reads or writes."""

import functools
import logging
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp

from ufo_jax.errors import InputError
from ufo_jax.store.arrays import Arrays

_CHECKSUM = "checksum"


def _checksum(arrays: Arrays) -> np.ndarray:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.shape}{array.dtype}".encode(), total)
        total = zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, total)
    return np.array([total], np.uint32)


@functools.cache
def _hide_late_results() -> None:
    """After one array fails, each of the others ends later with a traceback: its loop is gone."""
    show = sys.unraisablehook

    def hide_or_show(lost: "sys.UnraisableHookArgs") -> None:
        if lost.object is not None or str(lost.exc_value) != "Event loop is closed":
            show(lost)

    sys.unraisablehook = hide_or_show


@contextmanager
def _manager(folder: Path, *, writing: bool) -> Iterator[ocp.CheckpointManager]:
    host = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})
    options = ocp.CheckpointManagerOptions(
        create=False,
        cleanup_tmp_directories=writing,
        enable_async_checkpointing=False,
        multiprocessing_options=alone,
    )
    # Trained weights hardly compress, and trying takes longer than writing them.
    handler = ocp.PyTreeCheckpointHandler(use_compression=False, multiprocessing_options=alone)
    registry = ocp.handlers.create_default_handler_registry(default=handler)
    # orbax narrates every save, and logs each failure that it also raises.
    narrator = logging.getLogger("absl")
    level = narrator.level
    narrator.setLevel(logging.CRITICAL)
    try:
        with ocp.CheckpointManager(
            folder.resolve(), options=options, handler_registry=registry
        ) as manager:
            yield manager
    except Exception:
        _hide_late_results()
        raise
    finally:
        narrator.setLevel(level)


def write_arrays(folder: Path, step: int, arrays: Arrays) -> None:
    """Add checkpoint `step` to `folder`, whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _manager(folder, writing=True) as manager:
            content = arrays | {_CHECKSUM: _checksum(arrays)}
            saved = manager.save(step, args=ocp.args.PyTreeSave(content), force=True)
        for marker in (folder / str(step)).rglob("commit_success.txt"):
            marker.write_text("committed\n")  # orbax puts the absolute path there.
    except (ValueError, OSError) as error:  # tensorstore reports a full disk as a ValueError.
        for draft in folder.glob("*.orbax-checkpoint-tmp*"):
            shutil.rmtree(draft, ignore_errors=True)
        # The command tells the system's failure from a user's mistake by this cause.
        cause = error if isinstance(error, OSError) else OSError(str(error))
        raise InputError(
            f"could not write to {folder} ({str(error)[:200]}); what was saved before is whole. "
            "Free some disk space, or choose another folder"
        ) from cause
    if not saved:
        raise InputError(f"{folder} already holds step {step}; choose another folder")


def read_arrays(folder: Path, step: int) -> Arrays:
    try:
        with _manager(folder, writing=False) as manager:
            stored = manager.restore(step, args=ocp.args.PyTreeRestore())
        arrays = {name: np.asarray(array) for name, array in stored.items()}
        whole = np.array_equal(arrays.pop(_CHECKSUM), _checksum(arrays))
    except (MemoryError, PermissionError):
        raise  # These say nothing about the checkpoint.
    except Exception as error:  # What orbax raises depends on which of its files is hurt.
        raise InputError(f"the checkpoint {folder / str(step)} cannot be read") from error
    if not whole:
        raise InputError(f"the checkpoint {folder / str(step)} does not match its checksum")
    return arrays
