import os
import socket
import subprocess
import sys
from unittest import mock

import jax
import pytest

from ufo_jax import InputError
from ufo_jax.runtime import devices

COMPILE = """
import jax, numpy
from ufo_jax.runtime import devices
{before}
devices.keep_compilations()
print(jax.jit(jax.lax.neg)(numpy.int32(3)))
"""


def compile_once(cache, before="", **variables):
    done = subprocess.run(
        [sys.executable, "-c", COMPILE.format(before=before)],
        env=os.environ | {"UFO_JAX_CACHE": str(cache), "JAX_PLATFORMS": "cpu"} | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stdout == "-3\n", done.stderr
    return done.stderr


def test_a_cut_off_compilation_is_stored_again(tmp_path):
    compile_once(tmp_path)
    (entry,) = tmp_path.glob("compilations/jit_neg-*")
    entry.write_bytes(cut := entry.read_bytes()[:100])
    assert "Error reading" not in compile_once(tmp_path)
    assert len(stored := entry.read_bytes()) > len(cut)
    compile_once(tmp_path, JAX_RAISE_PERSISTENT_CACHE_ERRORS="true")
    assert entry.read_bytes() == stored


def test_several_hosts_use_no_compilation_cache_even_the_user_s_on_a_gpu(tmp_path):
    compile_once(
        tmp_path,
        "jax.jit(jax.lax.abs)(1)\n"
        "jax.process_count, jax.default_backend = lambda: 2, lambda: 'gpu'",
        JAX_COMPILATION_CACHE_DIR=str(tmp_path),
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
    )
    assert [entry.name.partition("-")[0] for entry in tmp_path.rglob("*-cache")] == ["jit_abs"]


@pytest.fixture
def initialize(monkeypatch):
    """Stands in for JAX's start and for name look-ups, so that no socket is opened."""
    known = {"debian": "127.0.1.1", "node": "192.0.2.7", "localhost": "127.0.0.1"}

    def look_up(name, _):
        if name == "nowhere":
            raise socket.gaierror("unknown name")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (known.get(name, name), 0))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with mock.patch.object(jax.distributed, "initialize", autospec=True) as stand_in:
        yield stand_in


@pytest.mark.parametrize("name", ["127.0.0.1", "[::1]", "localhost", "node"])
def test_the_coordinator_listens_only_where_it_is_told(initialize, name):
    devices.join_hosts(f"{name}:1234", 2, 0, 60)
    assert initialize.call_args.kwargs["coordinator_bind_address"] == f"{name}:1234"
    assert initialize.call_args.kwargs["cluster_detection_method"] == "deactivate"


def test_a_host_name_that_means_loopback_is_not_bound(initialize, caplog):
    devices.join_hosts("debian:1234", 2, 0, 60)
    assert initialize.call_args.kwargs["coordinator_bind_address"] == "[::]:1234"
    assert "debian is 127.0.1.1 here" in caplog.text


@pytest.mark.parametrize("coordinator", ["node", "node:http", ":1234", "node:70000", "nowhere:1"])
def test_a_bad_coordinator_is_refused(initialize, coordinator):
    with pytest.raises(InputError, match="give .*host 0"):
        devices.join_hosts(coordinator, 2, 0, 60)
    initialize.assert_not_called()


# As in a container that may use one core of sixteen.
UNDER_QUOTA = """
import builtins, io, os, threadpoolctl
from unittest import mock

QUOTA, real_open, exists = "/sys/fs/cgroup/cpu.max", open, os.path.exists
os.cpu_count = lambda: 16
os.path.exists = lambda path: path == QUOTA or exists(path)
builtins.open = lambda path, *rest, **named: (
    io.StringIO("100000 100000") if path == QUOTA else real_open(path, *rest, **named)
)
import jax, onnxruntime
from ufo_jax.inference.sessions import open_session
from ufo_jax.runtime import devices

with mock.patch("onnxruntime.InferenceSession", lambda _, options, **__: options):
    print(open_session(b"").intra_op_num_threads)
print(max((pool["num_threads"] for pool in threadpoolctl.threadpool_info()), default=1))
jax.devices()
names = [open(f"/proc/self/task/{task}/comm").read() for task in os.listdir("/proc/self/task")]
print(sum("XLAEigen" in name for name in names))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has such quotas")
def test_thread_counts_follow_a_container_s_cpu_quota():
    unset = ("NPROC", "NUM_THREADS", "CPU_DEVICES", "XLA_FLAGS")
    environment = {name: value for name, value in os.environ.items() if not name.endswith(unset)}
    command = [sys.executable, "-c", UNDER_QUOTA]
    counts = subprocess.check_output(command, env=environment | {"JAX_PLATFORMS": "cpu"}, text=True)
    assert counts.split() == ["1", "1", "1"]
