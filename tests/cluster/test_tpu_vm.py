"""tpu_vm.sh under a stand-in for gcloud, whose two workers are local folders."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "cluster" / "tpu_vm.sh"
HEARING_HANGUPS = ["env", "--default-signal=HUP"]  # Even if the tests run under nohup
GCLOUD = """
set -e
[[ " $* " == *" --zone=ZONE --worker=all "* ]]
for worker in worker0 worker1; do
    mkdir -p $worker
    case $4 in
    scp) cp "$5" "$worker/${6#NAME:}" ;;
    ssh)
        if [[ -n $DROPS ]]; then  # Once training has begun. The real gcloud then tries again.
            (cd $worker && PATH=$WORKER_PATH exec setsid "$BASH" -c "${8#--command=}") &
            until grep -qs train.py $worker/ufo-jax/calls; do sleep 0.05; done
            kill -HUP -- -$!
            [[ $DROPS == for-good ]] && exit 255
            touch $worker/ufo-jax/go-on
        fi
        (cd $worker && PATH=$WORKER_PATH "$BASH" -c "${8#--command=}") ;;
    esac
done
"""
# Its virtual environment's programs note how they are called.
RECENT_PYTHON = """
[[ $1 == -c ]] && exit
mkdir -p .venv/bin
for name in pip python; do
    printf '#!/bin/bash\\nIFS="|"; echo "%s|$*" >>calls\\n' "${0##*/}|$name" >.venv/bin/$name
    chmod +x .venv/bin/$name
done
echo "$TRAINING" >>.venv/bin/python
"""
WAITING = "for _ in {1..400}; do [[ -e go-on ]] || sleep 0.05; done; echo trained; exit 3"
pytestmark = pytest.mark.skipif(not shutil.which("flock"), reason="the workers run Linux")


@pytest.fixture
def launch(program, tmp_path):
    installed = tmp_path / "installed"
    program("gcloud", GCLOUD)
    program("git", "tar -cf - train.py")
    program("python3", "exit 1", installed)  # Too old.
    for name in ("mkdir", "tar", "chmod", "flock", "tail", "cat", "rm", "sleep", "setsid"):
        (installed / name).symlink_to(shutil.which(name))
    (tmp_path / "train.py").touch()

    def run(*pythons, **variables):
        for name in pythons:
            program(name, RECENT_PYTHON, installed)
        path = f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}"
        return subprocess.run(
            [*HEARING_HANGUPS, SCRIPT, "NAME", "ZONE", "--config=c.py", "--workdir=Ann's $run"],
            cwd=tmp_path,
            env={"PATH": path, "WORKER_PATH": str(installed), **variables},
            capture_output=True,
            text=True,
            timeout=30,
        )

    return run


@pytest.mark.parametrize(
    ("variables", "used"), [({}, "python3.12"), ({"PYTHON": "own-python"}, "own-python")]
)
def test_every_worker_runs_with_a_python_that_it_has(launch, tmp_path, variables, used):
    done = launch("python3.12", "own-python", **variables)
    assert done.returncode == 0, done.stderr
    for worker in ("worker0", "worker1"):
        assert (tmp_path / worker / "ufo-jax" / "train.py").exists()
        assert (tmp_path / worker / "ufo-jax" / "calls").read_text().splitlines() == [
            f"{used}|pip|install|--quiet|--editable|.[tpu]",
            f"{used}|python|train.py|--coordinator=auto|--config=c.py|--workdir=Ann's $run",
        ]


def test_a_worker_with_only_an_old_python_says_so(launch):
    done = launch()
    assert done.returncode == 2
    assert "no Python 3.11 or later; install one" in done.stdout


def test_a_dropped_connection_neither_ends_the_job_nor_starts_it_again(launch, tmp_path):
    done = launch("python3.12", DROPS="once", TRAINING=WAITING)
    assert (done.returncode, done.stdout) == (3, "trained\n")
    assert (tmp_path / "worker0/ufo-jax/calls").read_text().count("train.py") == 1


def test_a_second_launch_is_refused_while_the_first_runs(launch, tmp_path):
    assert launch("python3.12", DROPS="for-good", TRAINING=WAITING).returncode == 255
    second = launch("python3.12")
    os.kill(int((tmp_path / "worker0/ufo-jax/launches/pid").read_text()), signal.SIGTERM)
    assert second.returncode == 2 and "still runs an earlier job" in second.stderr
