"""Kill a run at random moments: python -m benchmarks.kills WORKDIR [flags of train.py]

Each trial is killed at least once, in start-up, training, a checkpoint or the final save, and is
started again until it ends. Its weights must equal those of an undisturbed run, bit for bit.
"""

import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
from safetensors.numpy import load_file

from ufo_jax.store.folder import ARRAYS

KILLS = 20
KILLS_IN_A_TRIAL = 4


def start(workdir: Path, flags: list[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "train.py", f"--workdir={workdir}", *flags]
    command += ["--config.checkpoint_seconds=0.0", "--config.progress=False"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finish(workdir: Path, flags: list[str]) -> dict[str, np.ndarray]:
    if start(workdir, flags).wait():
        raise SystemExit(f"the run in {workdir} failed")
    manifest = json.loads((workdir / "model" / "manifest.json").read_text())
    return load_file(workdir / "model" / manifest["content"] / ARRAYS)


def steps_logged(workdir: Path) -> int:
    log = workdir / "metrics.jsonl"
    return len(log.read_text().splitlines()) if log.exists() else 0


def kill_once(workdir: Path, flags: list[str], step: int, delay: float) -> bool:
    """Kill `delay` seconds after `step` is logged. False if the run ended first."""
    process = start(workdir, flags)
    while process.poll() is None and steps_logged(workdir) < step:
        time.sleep(0.02)
    time.sleep(delay)
    process.kill()
    return process.wait() != 0


def main() -> None:
    folder, flags = Path(sys.argv[1]), sys.argv[2:]
    expected = finish(folder / "undisturbed", flags)
    steps, chance, trials = steps_logged(folder / "undisturbed"), random.Random(0), []
    while sum(len(trial["killed_after_steps"]) for trial in trials) < KILLS:
        workdir, moments = folder / "trial", []
        shutil.rmtree(workdir, ignore_errors=True)
        for step in sorted(chance.sample(range(steps + 1), KILLS_IN_A_TRIAL)):
            if kill_once(workdir, flags, step, chance.uniform(0, 2)):
                moments.append(steps_logged(workdir))
        same = jax.tree.all(jax.tree.map(np.array_equal, finish(workdir, flags), expected))
        trials.append({"killed_after_steps": moments, "same_weights": same})
        print(json.dumps(trials[-1]), flush=True)
    if not all(trial["same_weights"] for trial in trials):
        raise SystemExit("some trials ended with other weights")


if __name__ == "__main__":
    main()
