"""The hardware that a timing was taken on."""

import os
import platform
from pathlib import Path


def describe_machine() -> str:
    file = Path("/proc/cpuinfo")
    flags = file.read_text().split() if file.exists() else []
    widest = next((name for name in ("avx512f", "avx2") if name in flags), platform.machine())
    return f"{platform.system()}, {os.cpu_count()} cores, {widest}"
