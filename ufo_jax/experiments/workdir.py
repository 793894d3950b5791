"""A run's folder: its config, checkpoints, logs and results. Only the lead host touches it."""

import contextlib
import json
import os
import signal
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import filelock
import jax
import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.experiments.migration import upgrade_config
from ufo_jax.inference.encoder import Json
from ufo_jax.overwriting import refuse_foreign_names
from ufo_jax.paths import local_path, write_atomically
from ufo_jax.runtime import devices
from ufo_jax.training.checkpoints import Checkpoints
from ufo_jax.training.loop import Snapshot

if TYPE_CHECKING:
    from tensorboardX import SummaryWriter

RESULTS = "results.json"
PREDICTIONS = "predictions.jsonl"
_WRITTEN = (RESULTS, PREDICTIONS, "metrics.jsonl", "checkpoints", "model")
PATH_FIELDS = {"data_dir", "train_file", "eval_file", "descriptions", "source"}
PATH_FIELDS |= {"model", "language_model", "encoder"}


class Busy(InputError):
    """Another process is running in the workdir."""


class Preempted(Exception):
    """SIGTERM arrived, and the run has saved its step."""


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold the workdir. The system releases the lock however the process ends."""
    local_path(folder, "workdir")
    if not devices.is_lead_host():
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise Busy(f"another run is using {folder}; wait for it, or use another workdir") from None
    try:
        yield
    finally:
        lock.release()


def read_json(file: Path) -> Json:
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged ({error}); delete it and run again") from error


def json_lines(records: Iterable[Json]) -> str:
    return "".join(json.dumps(record, default=str) + "\n" for record in records)


def write_lines(file: Path, records: Iterable[Json]) -> None:
    write_atomically(file, json_lines(records))


def read_predictions(folder: Path) -> list[Json]:
    """Empty if the run kept none."""
    file = folder / PREDICTIONS
    try:
        return [json.loads(line) for line in file.read_bytes().splitlines()]
    except FileNotFoundError:
        return []
    except ValueError as error:
        raise InputError(f"{file} is damaged ({error}); delete its folder and run again") from error


def _has_begun(folder: Path) -> bool:
    return (folder / RESULTS).exists() or any(folder.glob("checkpoints/*"))


def begun_config(folder: Path) -> Json | None:
    file = folder / "config.json"
    return read_json(file) if file.exists() and _has_begun(folder) else None


def require_same(folder: Path, identity: Json) -> None:
    """Record what the run is, or refuse a workdir that holds another."""
    file = folder / "config.json"
    # The folders' names may differ from host to host; what is in them may not.
    content = json.dumps([identity[field] for field in sorted(identity.keys() - PATH_FIELDS)])
    if len(set(devices.gather_from_hosts(np.array(zlib.crc32(content.encode()), np.uint32)))) > 1:
        raise InputError("the hosts differ in their config, data or model; give all the same")
    begun = _has_begun(folder)
    # On a TPU the lead follows from the wiring, so it need not be the worker that has the run.
    begun_by_host = devices.gather_from_hosts(np.array(begun))
    if begun_by_host.any() and not begun_by_host[0]:
        raise InputError(
            f"{folder} holds a run on another host than the lead, which would start afresh; "
            "copy that folder to every host, or use a new workdir"
        )
    if not devices.is_lead_host():
        return
    if not file.exists():
        refuse_foreign_names(folder, _WRITTEN)
        write_atomically(file, json.dumps(identity, indent=2) + "\n")
        return
    saved = read_json(file)
    before = upgrade_config(saved)
    changes = [
        f"{field}: {before[field]!r} → {value!r}"
        for field, value in identity.items()
        if field in before and before[field] != value
    ]
    if changes and begun:
        raise InputError(
            f"{folder} holds a run with another config ({'; '.join(changes)}); "
            "use a new workdir, or restore those values"
        )
    if "task" not in saved:
        raise InputError(f"{file} is not a run's config; use a new workdir")
    if not begun and saved != identity:
        write_atomically(file, json.dumps(identity, indent=2) + "\n")


_terminated = threading.Event()


@contextlib.contextmanager
def heeding_sigterm() -> Iterator[threading.Event]:
    """Meanwhile it sets this event, at which every thread's training saves and stops."""
    if threading.current_thread() is not threading.main_thread():
        yield _terminated
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: _terminated.set())
    try:
        yield _terminated
    finally:
        signal.signal(signal.SIGTERM, previous)
        _terminated.clear()


class RunRecorder:
    """Checkpoints, `metrics.jsonl` and TensorBoard curves. Saves and stops on SIGTERM."""

    def __init__(self, folder: Path, steps: int, seconds: float, *, save_last: bool) -> None:
        self._folder, self._seconds = folder, seconds
        self._last_step = steps if save_last else None
        self._checkpoints = Checkpoints(folder / "checkpoints")
        self._saved_at = time.monotonic()
        self._stopping = False
        self._vote: jax.Array | bool = False
        self._board: SummaryWriter | None = None

    @contextlib.contextmanager
    def recording(self) -> Iterator["RunRecorder"]:
        with heeding_sigterm() as terminated:
            try:
                yield self
            finally:
                if self._board:
                    self._board.close()
            if devices.gather_from_hosts(np.array(terminated.is_set())).any():
                raise Preempted("stopped by SIGTERM; the same command resumes")

    def restore(self, like: Snapshot) -> tuple[int, Snapshot] | None:
        step, snapshot = 0, like
        if devices.is_lead_host():
            step, snapshot = self._checkpoints.restore(like) or (0, like)
            self._open_logs(step)
        step = int(devices.gather_from_hosts(np.array(step, np.int32))[0])
        if step == 0:
            return None
        notices.warning("resuming after step %d", step)
        return step, devices.from_lead_host(snapshot)

    def _open_logs(self, step: int) -> None:
        """Steps after the checkpoint will be run again, so their old lines go."""
        from tensorboardX import SummaryWriter

        file = self._folder / "metrics.jsonl"
        lines = file.read_text().splitlines(keepends=True) if file.exists() else []
        whole = [line for line in lines if line.endswith("}\n")]
        write_atomically(file, "".join(one for one in whole if json.loads(one)["step"] <= step))
        self._board = SummaryWriter(
            os.fspath(self._folder.absolute() / "tensorboard"),  # It takes "s3:run" for a bucket.
            purge_step=step + 1,
            filename_suffix=f".{os.getpid()}",
        )

    def log(self, step: int, metrics: dict[str, float]) -> None:
        if not self._board:  # Only the lead has opened the logs.
            return
        with (self._folder / "metrics.jsonl").open("a") as file:
            file.write(json.dumps({"step": step, **metrics}) + "\n")
        for name, value in metrics.items():
            self._board.add_scalar(name, value, step)

    def best_step(self) -> int:
        """The first of the logged steps with the best dev score, or 0."""
        lines = (self._folder / "metrics.jsonl").read_text().splitlines() if self._board else []
        scored = [logged for logged in map(json.loads, lines) if "dev_score" in logged]
        best = max(scored, key=lambda logged: logged["dev_score"], default={"step": 0})
        return int(devices.gather_from_hosts(np.array(best["step"], np.int32))[0])

    def is_due(self, step: int) -> bool:
        if jax.process_count() == 1:
            self._stopping = _terminated.is_set()
        else:  # The vote is read a step late, so that the devices never wait for the hosts.
            self._stopping, self._vote = bool(self._vote), devices.on_any_host(_terminated.is_set())
        late = time.monotonic() - self._saved_at >= self._seconds
        return self._stopping or (devices.is_lead_host() and (late or step == self._last_step))

    def save(self, step: int, snapshot: Snapshot) -> None:
        if self._board:
            self._board.flush()
            self._checkpoints.save(step, snapshot)
        self._saved_at = time.monotonic()
        if self._stopping:
            devices.gather_from_hosts(np.zeros(()))  # No host leaves before the lead has saved.
            raise Preempted(f"stopped by SIGTERM and saved step {step}; the same command resumes")
