#!/usr/bin/env bash
# One run over several nodes:  sbatch cluster/slurm.sh --config=configs/mnli.py --workdir=runs/mnli
# A sweep as an array job:     sbatch --array=0-7 --nodes=1 --ntasks-per-node=1 --gpus-per-node=1 \
#                                  cluster/slurm.sh configs/table1.py --workdir runs/table1
#SBATCH --job-name=ufo-jax
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
python=${PYTHON:-.venv/bin/python}
max_requeues=${MAX_REQUEUES:-20} # So that a job that makes no headway ends.

if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
    job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID # One task's SLURM_JOB_ID names the whole array.
    shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))/$SLURM_ARRAY_TASK_COUNT
    if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN >= SLURM_ARRAY_TASK_COUNT)); then
        # A task cannot tell its rank in an array with gaps. It takes whichever runs are free.
        shard=0/1
    fi
    command=(-m ufo_jax sweep "$@" --shard "$shard")
else
    job=$SLURM_JOB_ID
    # Under Slurm, JAX gives each task one GPU, so there must be as many tasks as GPUs.
    command=(train.py --coordinator=auto "$@")
fi

# The time limit's warning goes to the tasks alone. SIGTERM reaches this script on scancel, or on
# a preemption, which Slurm requeues itself. Bash runs the trap once the tasks have saved and ended.
trap 'exit 143' TERM
status=0
# In Slurm 22.05 to 23.11, srun does not inherit --cpus-per-task.
srun ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"} "$python" "${command[@]}" ||
    status=$?
if ((status == 143)); then
    if ((${SLURM_RESTART_COUNT:-0} < max_requeues)); then
        scontrol requeue "$job"
    else
        echo "not requeued after $max_requeues restarts; the same command resumes" >&2
    fi
fi
exit "$status"
