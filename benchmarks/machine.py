"""The hardware that a timing was taken on."""

import os
import platform
from pathlib import Path


def describe_machine() -> str:
    file = Path("/proc/cpuinfo")
    flags = file.read_text().split() if file.exists() else []
    widest = next((name for name in ("avx512f", "avx2") if name in flags), platform.machine())
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = usable if usable == os.cpu_count() else f"{usable} of {os.cpu_count()}"
    return f"{platform.system()}, {cores} cores, {widest}"
