"""What train.py and sweeps refuse before they start."""

import contextlib
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from ufo_jax import InputError
from ufo_jax.experiments import launch, sweep, workdir
from ufo_jax.experiments.config import default_config, identity
from ufo_jax.paths import local_path
from ufo_jax.runtime import devices

ROOT = Path(__file__).parents[2]
CONFIG = str(ROOT / "configs" / "scitail.py")


@pytest.fixture
def nothing_starts(tmp_path, monkeypatch):
    """Even if a refusal breaks, no run gets an address to open."""
    monkeypatch.chdir(tmp_path)
    for module, name in ((launch, "run"), (sweep, "run"), (devices, "join_hosts")):
        monkeypatch.setattr(module, name, mock.Mock(side_effect=AssertionError(name)))
    yield
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("address", ["gs://bucket/run", "S3://bucket", Path("gs://bucket/run")])
def test_an_address_is_not_a_path(address):
    with pytest.raises(InputError, match="cache_dir is .*; mount the bucket"):
        local_path(address, "cache_dir")


@pytest.mark.parametrize("name", ["runs/12:30", "12:30/run", "C:/runs", "/mnt/gs://a", "~/runs"])
def test_other_names_are_paths(name):
    assert local_path(name, "workdir") == Path(name).expanduser()


def test_a_run_refuses_a_bucket(nothing_starts, capsys):
    assert launch.launch(default_config(), "gs://bucket/run", "127.0.0.1:1", 2, 0, 60) == 2
    assert "error: workdir is 'gs://bucket/run', an address" in capsys.readouterr().err
    with pytest.raises(InputError, match="mount"), workdir.claim(Path("gs://bucket/run")):
        pass


def test_a_sweep_refuses_a_bucket(nothing_starts):
    with pytest.raises(InputError, match="workdir is .*mount the bucket"):
        sweep.run_sweep(CONFIG, "gs://bucket/run")
    with pytest.raises(InputError, match="cache_dir is .*mount the bucket"):
        sweep.run_sweep(CONFIG, "runs", overrides=["cache_dir=gs://bucket/cache"])


def test_a_run_that_only_another_host_has_is_not_started_afresh(tmp_path, monkeypatch):
    def gather(value):
        return np.array([value, True if value.dtype == bool else value])

    monkeypatch.setattr(devices, "gather_from_hosts", gather)
    with pytest.raises(InputError, match="another host than the lead.*copy that folder"):
        workdir.require_same(tmp_path, identity(default_config()))


@pytest.mark.parametrize(
    ("change", "agree"),
    [({"authors_adam": True}, False), ({"dev_every": 2}, False), ({"data_dir": "/mnt/b"}, True)],
)
def test_hosts_may_differ_in_their_folders_alone(tmp_path, monkeypatch, change, agree):
    leads = {}

    def gather(value):
        return np.array([leads.setdefault(value.dtype, value), value])

    monkeypatch.setattr(devices, "gather_from_hosts", gather)
    workdir.require_same(tmp_path, identity(default_config()))
    with contextlib.nullcontext() if agree else pytest.raises(InputError, match="hosts differ"):
        workdir.require_same(tmp_path, identity(default_config(**change)))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--config.k=2", "--config.nonsense=1", "--config.seed=1"], "no field nonsense;"),
        (["--config.sweep.k.s=1"], "no field sweep.k.s;"),
        (["--config.k=many"], "--config.k=many"),
        (["--positive=1"], "'positive'"),
        (["k=2"], "unexpected 'k=2'"),
    ],
)
def test_a_bad_flag_gives_one_line(tmp_path, flags, message):
    command = [sys.executable, "train.py", f"--config={CONFIG}", f"--workdir={tmp_path}", *flags]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.startswith("error: ") and message in line
