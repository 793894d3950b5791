"""Several runs at once in one process, each on one device. They share the base model.

One run leaves a device idle while the host packs an episode or scores dev, and its episodes are
too small to be worth splitting among devices.
"""

import queue
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import jax

from ufo_jax.experiments.workdir import Preempted, heeding_sigterm
from ufo_jax.runtime import devices


def run_side_by_side(jobs: Iterable[Callable[[], object]], on_each_device: int) -> None:
    """After SIGTERM, Ctrl-C or a failure, runs in training save and stop, and none starts."""
    free: queue.SimpleQueue[jax.Device] = queue.SimpleQueue()
    for device in jax.local_devices() * on_each_device:
        free.put(device)

    with heeding_sigterm() as stopping, ThreadPoolExecutor(free.qsize()) as pool:

        def on_a_device(job: Callable[[], object]) -> None:
            if stopping.is_set():
                raise Preempted("stopped by SIGTERM; the same command resumes")
            device = free.get()
            try:
                with devices.only(device):
                    job()
            finally:
                free.put(device)

        try:
            for ended in wait(
                [pool.submit(on_a_device, job) for job in jobs], None, FIRST_EXCEPTION
            ).done:
                ended.result()
        finally:
            stopping.set()
