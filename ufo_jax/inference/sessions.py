"""ONNX Runtime's sessions."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ufo_jax.data.packing import Layout

Session = Any


def usable_cores() -> int:
    """Within the process's affinity, a container's CPU quota and a scheduler's thread limit."""
    import joblib  # Here, since it takes a while and few commands need it.

    cores, limit = int(joblib.cpu_count()), os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores


def open_session(model: Path | bytes, one_core: bool = False) -> Session:
    """With `one_core`, a run keeps to the thread that calls it."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # In case the user's program imported it before ours.
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Idle threads would otherwise spin, and slow whichever model runs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if one_core or usable_cores() != os.cpu_count():  # By itself it would ignore such a limit.
        options.intra_op_num_threads = 1 if one_core else usable_cores()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def feed(
    layout: Layout, tokens: Sequence[np.ndarray], sides: Sequence[np.ndarray]
) -> dict[str, np.ndarray]:
    """One batch as the inputs of a backbone's graph."""
    return {
        "tokens": layout.fill(tokens),
        "segments": layout.segments,
        "positions": layout.positions,
        "sides": layout.fill(sides),
        "starts": layout.starts,
    }
