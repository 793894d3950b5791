"""train.py as real processes: signals, kills and several hosts, all on 127.0.0.1."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ufo_jax
from tests.tiny import write_benchmarks

ROOT = Path(__file__).parents[2]
STEPS, HOST_TIMEOUT = 30, 10


@pytest.fixture(scope="module")
def start(tiny_model, tmp_path_factory):
    data, processes = write_benchmarks(tmp_path_factory.mktemp("data")), []
    fields = {"model": tiny_model, "data_dir": data, "k": 3, "steps": STEPS, "dropout": 0.0}
    fields |= {"trainable_layers": 1, "checkpoint_seconds": 0.0, "progress": False}

    def launch(workdir, *flags, devices=1):
        command = [sys.executable, "train.py", "--config=configs/scitail.py"]
        command += [f"--config.{name}={value}" for name, value in fields.items()]
        processes.append(
            subprocess.Popen(
                [*command, f"--workdir={workdir}", *flags],
                cwd=ROOT,
                env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        )
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()


def start_hosts(start, workdir):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = [f"--coordinator=127.0.0.1:{port}", "--hosts=2", f"--host_timeout={HOST_TIMEOUT}"]
    return [start(workdir, *flags, f"--host={host}") for host in (0, 1)]


def finish(process, status=0):
    output, _ = process.communicate(timeout=240)
    assert process.returncode == status, output
    return output


def logged(workdir):
    file = workdir / "metrics.jsonl"
    return file.read_text().splitlines() if file.exists() else []


def wait_for_step(process, workdir, step):
    deadline = time.monotonic() + 240
    while len(logged(workdir)) < step:
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def weights(workdir):
    return ufo_jax.load(workdir / "model")._model.scorer.encoder.adaptation.params


def assert_close_runs(workdir, other):
    def outcome(folder):
        results = json.loads((folder / "results.json").read_text())
        return [*results["metrics"].values(), *(json.loads(row)["l_T"] for row in logged(folder))]

    assert_allclose(outcome(workdir), outcome(other), rtol=2e-3)


@pytest.fixture(scope="module")
def undisturbed(start, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("undisturbed")
    assert "(zero-shot" in finish(start(workdir))
    return workdir


def test_after_sigterm_and_a_kill_a_run_ends_with_the_same_bits(start, undisturbed, tmp_path):
    wait_for_step(process := start(tmp_path, "--config.checkpoint_seconds=999"), tmp_path, 1)
    process.terminate()
    assert "saved step" in finish(process, 143)
    wait_for_step(process := start(tmp_path), tmp_path, len(logged(tmp_path)) + 3)
    process.kill()
    finish(process, -signal.SIGKILL)
    assert "resuming after step" in finish(start(tmp_path))
    jax.tree.map(assert_array_equal, weights(tmp_path), weights(undisturbed))
    assert logged(tmp_path) == logged(undisturbed)


def test_two_hosts_match_one_and_only_the_lead_reports(start, undisturbed, tmp_path):
    lead, other = map(finish, start_hosts(start, tmp_path))
    assert "(zero-shot" in lead
    assert f"{socket.gethostname()} leads, and keeps {tmp_path}" in lead
    assert "(zero-shot" not in other
    assert "leads" not in other
    assert_close_runs(tmp_path, undisturbed)


def test_hosts_stop_together_and_resume_on_another_device_count(start, undisturbed, tmp_path):
    hosts = start_hosts(start, tmp_path)
    wait_for_step(hosts[0], tmp_path, 2)
    hosts[1].terminate()
    assert all("saved step" in finish(host, 143) for host in hosts)

    lead, other = start_hosts(start, tmp_path)
    wait_for_step(lead, tmp_path, len(logged(tmp_path)) + 3)
    other.kill()
    assert lead.wait(timeout=HOST_TIMEOUT + 20) != 0

    assert "resuming after step" in finish(start(tmp_path, devices=3))
    assert_close_runs(tmp_path, undisturbed)


def test_sigterm_before_training_ends_a_host(start, tmp_path):
    lead, other = start_hosts(start, tmp_path)
    assert any("leads" in line for line in lead.stdout)  # The hosts have joined.
    lead.terminate()
    finish(lead, -signal.SIGTERM)
    other.kill()
    assert not logged(tmp_path)


def test_a_mistake_exits_with_2_and_no_traceback(start, tmp_path):
    output = finish(start(tmp_path, "--config.k=99"), 2)
    assert "k is 99" in output
    assert "Traceback" not in output
