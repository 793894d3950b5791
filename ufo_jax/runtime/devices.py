"""The devices and hosts that a run works on."""

import contextlib
import contextvars
import functools
import ipaddress
import os
import re
import socket
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import threadpoolctl
from jax.experimental.compilation_cache import compilation_cache

from ufo_jax.errors import InputError, notices
from ufo_jax.inference.sessions import usable_cores
from ufo_jax.paths import cache_root

Tree = TypeVar("Tree")
AXIS = "devices"
_UNREADABLE_ENTRY = re.compile(r"Error reading persistent compilation cache entry for '(.+?)'")
_only: contextvars.ContextVar[jax.Device | None] = contextvars.ContextVar("only", default=None)


def _keep_to_usable_cores() -> None:
    """XLA and BLAS start a thread for each core, though a container's quota may allow few."""
    if (cores := usable_cores()) == os.cpu_count():
        return
    os.environ.setdefault("PJRT_NPROC", os.environ.get("NPROC", str(cores)))
    os.environ.setdefault("OMP_NUM_THREADS", str(cores))  # For a BLAS that is yet to load
    for library in threadpoolctl.ThreadpoolController().lib_controllers:
        library.set_num_threads(min(library.num_threads, cores))


_keep_to_usable_cores()  # At import, since XLA reads its count once, when JAX first computes.


@contextlib.contextmanager
def only(device: jax.Device) -> Iterator[None]:
    """Keep this thread's training and scoring to one device, so that others can run beside it."""
    token = _only.set(device)
    try:
        with jax.default_device(device):
            yield
    finally:
        _only.reset(token)


def in_use() -> list[jax.Device]:
    """Those of all hosts, unless this thread keeps to one."""
    return [device] if (device := _only.get()) else list(jax.devices())


def local_numbers() -> list[int]:
    """The places of the devices in use among this host's."""
    return [number for number, device in enumerate(jax.local_devices()) if device in in_use()]


@functools.cache
def keep_compilations() -> None:
    """Persist compiled programs across processes, unless the user has set a cache already."""
    if jax.process_count() > 1:
        # Only process 0 fills the cache, so it would skip a compilation that the others wait in.
        jax.config.update("jax_enable_compilation_cache", False)
        compilation_cache.reset_cache()  # JAX reads that setting once, at its first compilation.
        return
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = cache_root() / "compilations"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
        _replace_unreadable_entries(folder)


def _replace_unreadable_entries(folder: Path) -> None:
    """A kill can cut an entry off. JAX then warns and compiles, but writes only a missing entry."""
    show = warnings.showwarning

    def delete_or_show(message: Warning | str, *place: object, **named: object) -> None:
        if unreadable := _UNREADABLE_ENTRY.match(str(message)):
            for entry in folder.glob(f"{unreadable[1]}-*"):  # The warning names only the function.
                entry.unlink(missing_ok=True)
        else:
            show(message, *place, **named)  # type: ignore[arg-type]

    warnings.showwarning = delete_or_show


def join_hosts(coordinator: str, hosts: int, host: int, timeout: int) -> None:
    """Start `jax.distributed`.

    Args:
        coordinator: ADDRESS:PORT of host 0, or "auto" for JAX to detect Slurm or a TPU VM.
        hosts: The number of hosts, unless they are detected.
        host: This host's number, from 0.
        timeout: Seconds of silence until a host counts as lost.
    """
    # This service would catch SIGTERM for the process's whole life, though only training heeds it.
    jax.config.update("jax_enable_preemption_service", False)
    if coordinator == "auto":
        jax.distributed.initialize(heartbeat_timeout_seconds=timeout)
        return
    name, _, port = coordinator.rpartition(":")
    if not (name and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator is {coordinator!r}; give ADDRESS:PORT of host 0, or auto")
    if not 0 <= host < hosts:
        raise InputError(f"--host is {host} and --hosts is {hosts}; number the hosts from 0")
    jax.distributed.initialize(
        coordinator_address=coordinator,
        coordinator_bind_address=f"{_listening_address(name)}:{port}" if host == 0 else coordinator,
        num_processes=hosts,
        process_id=host,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=timeout,
    )


def _listening_address(name: str) -> str:
    """`name`, unless it is this host's own name for an address that no other host can reach."""
    bare = name.strip("[]")
    try:
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(bare, None)]
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot find {name} ({error}); give host 0's IP address") from error
    if bare in ("localhost", *addresses):
        return name
    if not all(ipaddress.ip_address(address).is_loopback for address in addresses):
        return name
    notices.warning(
        "%s is %s here, which other hosts cannot reach, so host 0 listens on every interface; "
        "give --coordinator its IP address to listen on that alone",
        name,
        addresses[0],
    )
    return "[::]"


def is_lead_host() -> bool:
    return jax.process_index() == 0


def gather_from_hosts(value: np.ndarray) -> np.ndarray:
    """[...] on each host → [hosts, ...] on all. It also makes the hosts wait for each other."""
    if jax.process_count() == 1:
        return value[None]
    from jax.experimental import multihost_utils

    return np.asarray(multihost_utils.process_allgather(value))


def from_lead_host(tree: Tree) -> Tree:
    """The lead's arrays on every host, so that the others need no shared disk."""
    if jax.process_count() == 1:
        return tree
    from jax.experimental import multihost_utils

    return multihost_utils.broadcast_one_to_all(tree)


def on_any_host(holds: bool) -> jax.Array:
    """Whether `holds` is true on some host. Only reading the answer waits for the devices."""
    mesh = jax.sharding.Mesh(jax.devices(), (AXIS,))
    votes = jax.make_array_from_callback(
        (mesh.size,), jax.NamedSharding(mesh, jax.P(AXIS)), lambda _: np.array([holds])
    )
    return jnp.any(votes)


def replicate(tree: Tree, devices: Sequence[jax.Device]) -> Tree:
    """Copy host arrays to every device. They are real copies, so a step may donate them."""
    sharding = jax.NamedSharding(jax.sharding.Mesh(devices, (AXIS,)), jax.P())

    def place(leaf: jax.typing.ArrayLike) -> jax.Array:
        value = np.asarray(leaf)
        return jax.make_array_from_callback(value.shape, sharding, lambda _: value.copy())

    return jax.tree.map(place, tree)
