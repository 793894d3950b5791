import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.experiments import sweep, workdir
from ufo_jax.experiments.side_by_side import run_side_by_side
from ufo_jax.runtime import devices, jax_encoder, runner
from ufo_jax.training import batches, loop

CONFIG = str(Path(__file__).parents[2] / "configs" / "scitail.py")


def overrides(settings, seeds):
    own = ["sweep.methods=ufo", "sweep.ks=2", f"sweep.seeds={seeds}", "dropout=0.1", "probe=false"]
    return [f"{field}={value}" for field, value in settings.items()] + own


def logged(folder, name, field):
    files = sorted(Path(folder).glob(f"*/*/{name}.jsonl"))
    return [[json.loads(line)[field] for line in file.read_text().splitlines()] for file in files]


def note_devices():
    """Fills a set with what was computed, the device of its run, and the device that did it."""
    noted, prepare, plan = set(), batches.Batches.__call__, batches.Batches.__init__

    def planning(self, *arguments):
        self.own = devices.in_use()[0].id
        plan(self, *arguments)

    def preparing(self, *arguments):
        noted.update(("batch", self.own, device.id) for device in devices.in_use())
        return prepare(self, *arguments)

    def watch(module, name):
        compute = getattr(module, name)

        def watched(*arguments, **named):
            result = compute(*arguments, **named)
            noted.add((name, devices.in_use()[0].id, jax.tree.leaves(result)[0].device.id))
            return result

        setattr(module, name, watched)

    batches.Batches.__init__, batches.Batches.__call__ = planning, preparing
    watch(runner, "forward")
    watch(jax_encoder, "_apply_head")
    return noted


def compare_with_alone(settings, folder):
    trained_on, compiled_step = [], loop.compiled_step
    together = threading.Barrier(4, timeout=120)

    def noting(setup, used, shape):
        trained_on.append([device.id for device in used])
        together.wait()
        return compiled_step(setup, used, shape)

    flags = overrides(settings, "1,2,3,4")
    with devices.only(jax.devices()[0]):
        sweep.run_sweep(CONFIG, f"{folder}/alone", overrides=flags)
    loop.compiled_step = noting
    computed = note_devices()
    sweep.run_sweep(CONFIG, f"{folder}/beside", overrides=flags, side_by_side=2)
    assert sorted(trained_on) == [[0], [0], [1], [1]]
    assert computed == {
        (name, n, n) for name in ("batch", "forward", "_apply_head") for n in (0, 1)
    }
    alone, beside = (logged(f"{folder}/{one}", "metrics", "l_T") for one in ("alone", "beside"))
    assert alone == beside, (alone, beside)
    assert len(set(map(tuple, alone))) == 4
    alone, beside = (
        [[list(row.values()) for row in run] for run in logged(one, "predictions", "scores")]
        for one in (f"{folder}/alone", f"{folder}/beside")
    )
    assert_allclose(beside, alone, atol=1e-5)
    print("compared on", jax.device_count())


def test_each_seed_gives_what_it_gives_alone(settings, tmp_path):
    script = "from tests.experiments.test_side_by_side import compare_with_alone; "
    script += f"compare_with_alone({settings!r}, {str(tmp_path)!r})"
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert "compared on 2" in done.stdout, done.stderr


def test_losses_do_not_depend_on_what_another_run_cached(settings, tmp_path):
    flags = [*overrides(settings, "1"), f"cache_dir={tmp_path / 'cache'}"]
    sweep.run_sweep(CONFIG, str(tmp_path / "first"), overrides=flags)
    entries = list(tmp_path.glob("cache/*/*.activation"))
    for entry in entries:  # As if packed with other pairs, but plain to see on any processor.
        rounded = np.load(entry).astype(np.float16).astype(np.float32)
        with entry.open("wb") as file:
            np.save(file, rounded)
    sweep.run_sweep(CONFIG, str(tmp_path / "second"), overrides=flags)
    first, second = (logged(tmp_path / one, "metrics", "l_T") for one in ("first", "second"))
    assert entries and len(first[0]) == 2 and first == second


def test_sigterm_saves_the_run_that_is_training_and_starts_no_other(
    settings, tmp_path, monkeypatch
):
    log, flags = workdir.RunRecorder.log, overrides(settings, "1,2")

    def terminating(self, step, metrics):
        log(self, step, metrics)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
        assert workdir._terminated.wait(30)

    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(workdir.RunRecorder, "log", terminating)
        sweep.run_sweep(CONFIG, str(tmp_path), overrides=flags, side_by_side=1)
    assert stop.value.code == 143
    assert [one.parent.parent.name for one in tmp_path.glob("*/*/checkpoints/2")] == [
        "ufo-k2-seed1"
    ]
    assert not list(tmp_path.glob("*/*seed2"))
    assert "not finished" not in sweep.run_sweep(
        CONFIG, str(tmp_path), overrides=flags, side_by_side=1
    )


def test_a_failure_is_raised_as_itself():
    def failing():
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        run_side_by_side([failing, *[lambda: workdir._terminated.wait(5)] * 3], 2)
    assert not workdir._terminated.is_set()
