"""The devices and hosts that a run works on."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.paths import cache_root

AXIS = "devices"
PRECISIONS = ("auto", "float32", "bfloat16")


def uses_bfloat16(precision: str) -> bool:
    if precision not in PRECISIONS:
        raise InputError(f"precision is {precision!r}; use one of {', '.join(PRECISIONS)}")
    return precision == "bfloat16" or (precision == "auto" and jax.default_backend() != "cpu")


@functools.cache
def keep_compilations() -> None:
    """Persist compiled programs across processes, unless the user has set a cache already."""
    if jax.process_count() > 1 and jax.default_backend() == "cpu":
        # Only the lead host fills the cache, and under JAX 0.12 a cached program waits for ever
        # in its first sum with a freshly compiled one.
        jax.config.update("jax_enable_compilation_cache", False)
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


def join_hosts(coordinator: str, hosts: int, host: int, timeout: int) -> None:
    """Start `jax.distributed`. "auto" leaves the cluster's detection to JAX (Slurm, TPU VMs)."""
    if coordinator == "auto":
        jax.distributed.initialize(heartbeat_timeout_seconds=timeout)
        return
    if not 0 <= host < hosts:
        raise InputError(f"--host is {host} and --hosts is {hosts}; number the hosts from 0")
    jax.distributed.initialize(
        coordinator_address=coordinator,
        coordinator_bind_address=coordinator,
        num_processes=hosts,
        process_id=host,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=timeout,
    )


def is_lead_host() -> bool:
    return jax.process_index() == 0


def gather_from_hosts(value: np.ndarray) -> np.ndarray:
    """[...] on each host → [hosts, ...] on all. It also makes the hosts wait for each other."""
    if jax.process_count() == 1:
        return value[None]
    from jax.experimental import multihost_utils

    return np.asarray(multihost_utils.process_allgather(value))


def from_lead_host(tree: Any) -> Any:
    """The lead's arrays on every host, so that the others need no shared disk."""
    if jax.process_count() == 1:
        return tree
    from jax.experimental import multihost_utils

    return multihost_utils.broadcast_one_to_all(tree)


def hosts_agree_to_stop(step: int) -> bool:
    """True on all hosts at the same step, once any has had SIGTERM. It waits for no device."""
    if jax.process_count() == 1:
        return False
    from jax.experimental import multihost_utils

    return multihost_utils.reached_preemption_sync_point(step)


def replicate(tree: Any, devices: Sequence[jax.Device]) -> Any:
    """Copy host arrays to every device. They are real copies, so a step may donate them."""
    sharding = jax.NamedSharding(jax.sharding.Mesh(devices, (AXIS,)), jax.P())

    def place(leaf: Any) -> jax.Array:
        value = np.asarray(leaf)
        return jax.make_array_from_callback(value.shape, sharding, lambda _: value.copy())

    return jax.tree.map(place, tree)
