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

if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
    shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))/$SLURM_ARRAY_TASK_COUNT
    exec srun "$python" -m ufo_jax sweep "$@" --shard "$shard"
fi
# Under Slurm, JAX gives each task one GPU, so there must be as many tasks as GPUs.
exec srun "$python" train.py --coordinator=auto "$@"
