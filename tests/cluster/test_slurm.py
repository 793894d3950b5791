"""slurm.sh under stand-ins for sbatch, srun and scontrol."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[2] / "cluster" / "slurm.sh"
SBATCH = """
export SLURM_JOB_ID=70
[[ $1 == --array=* ]] || exec bash "$@"
IFS=, read -ra ids <<<"${1#--array=}"
export SLURM_ARRAY_JOB_ID=70 SLURM_ARRAY_TASK_COUNT=${#ids[@]}
export SLURM_ARRAY_TASK_MIN=${ids[0]} SLURM_ARRAY_TASK_MAX=${ids[${#ids[@]} - 1]}
for id in "${ids[@]}"; do SLURM_ARRAY_TASK_ID=$id bash "${@:2}"; done
"""
SRUN = """
export CPUS=1
[[ $1 == --cpus-per-task=* ]] && CPUS=${1#*=} && shift
exec "$@"
"""


@pytest.fixture
def submit(program, tmp_path):
    program("sbatch", SBATCH)
    program("srun", SRUN)
    program("scontrol", 'echo "$*" >>requests')

    def run(*options, ending="exit 0", **variables):
        program("task", f'(IFS="|"; echo "$*" >>commands)\n{ending}')
        path = f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}"
        done = subprocess.run(
            [tmp_path / "bin" / "sbatch", *options, SCRIPT, "--workdir=my run"],
            cwd=tmp_path,
            env={"PATH": path, "PYTHON": "task", **variables},
            capture_output=True,
            text=True,
            timeout=30,
        )
        (tmp_path / "requests").touch()
        return SimpleNamespace(
            status=done.returncode,
            errors=done.stderr,
            commands=(tmp_path / "commands").read_text().splitlines(),
            requests=(tmp_path / "requests").read_text().splitlines(),
        )

    return run


@pytest.mark.parametrize("status", [0, 1, 2])
def test_a_finished_or_failed_job_is_not_requeued(submit, status):
    job = submit(ending=f"exit {status}")
    assert job.commands == ["train.py|--coordinator=auto|--workdir=my run"]
    assert (job.status, job.requests) == (status, [])


@pytest.mark.parametrize("ending", ["exit 143", "kill -TERM $$"], ids=["saved", "not training"])
def test_the_time_limit_requeues(submit, ending):
    assert submit(ending=ending).requests == ["requeue 70"]


def test_each_task_gets_the_cores_that_the_job_asked_for(submit):
    assert submit(ending='echo "$CPUS" >&2', SLURM_CPUS_PER_TASK="6").errors == "6\n"


def test_an_array_task_requeues_only_itself(submit):
    job = submit("--array=0,1", ending="exit $((SLURM_ARRAY_TASK_ID * 143))")
    assert job.requests == ["requeue 70_1"]


def test_a_cancelled_job_is_not_requeued(submit):
    job = submit(ending="kill -TERM $PPID; exit 143")
    assert (job.status, job.requests) == (143, [])


def test_requeues_come_to_an_end(submit):
    job = submit(ending="exit 143", SLURM_RESTART_COUNT="20")
    assert (job.status, job.requests) == (143, [])
    assert "not requeued after 20 restarts" in job.errors


@pytest.mark.parametrize(
    ("array", "shards"),
    [("0,1,2", ["0/3", "1/3", "2/3"]), ("4,5", ["0/2", "1/2"]), ("0,3", ["0/1", "0/1"])],
)
def test_an_array_covers_the_sweep(submit, array, shards):
    expected = [f"-m|ufo_jax|sweep|--workdir=my run|--shard|{shard}" for shard in shards]
    assert submit(f"--array={array}").commands == expected
