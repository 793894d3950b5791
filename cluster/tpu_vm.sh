#!/usr/bin/env bash
# Copies the committed tree to every worker of a TPU VM, installs it, and runs train.py there:
#   cluster/tpu_vm.sh NAME ZONE --config=configs/mnli.py --workdir=runs/mnli
# The workdir is on the worker that JAX makes process 0, which need not be worker 0. It says so.
set -euo pipefail
if (($# < 4)); then
    echo "usage: $0 NAME ZONE --config=FILE --workdir=DIR [flags of train.py]" >&2
    exit 2
fi
name=$1 zone=$2
shift 2

archive=$(mktemp)
trap 'rm -f "$archive"' EXIT
git archive HEAD >"$archive"
gcloud compute tpus tpu-vm scp "$archive" "$name:ufo-jax.tar" --zone="$zone" --worker=all

job="
    set -e
    tar -xf ../ufo-jax.tar
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11} ''; do
        \"\$python\" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    if [ -z \"\$python\" ]; then
        echo \"\$HOSTNAME has no Python 3.11 or later; install one, or set PYTHON to its path\"
        exit 2
    fi
    \"\$python\" -m venv .venv
    .venv/bin/pip install --quiet --editable '.[tpu]'
    echo \$BASHPID >launches/pid
    exec .venv/bin/python train.py --coordinator=auto $(printf '%q ' "$@")"

# gcloud runs its command again whenever ssh drops. So only the first run starts the job, which
# outlives the connection and holds the lock. Every run follows the log until the lock is free.
launch=launches/$(date +%Y%m%d-%H%M%S)-$$
gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all --command="
    mkdir -p ufo-jax/launches && cd ufo-jax || exit
    if [ ! -e $launch.log ]; then
        exec 9>launches/lock
        if ! flock --nonblock 9; then
            echo \"\$HOSTNAME still runs an earlier job; see ufo-jax/launches there\" >&2
            exit 2
        fi
        : >$launch.log
        (trap '' HUP; ($job); echo \$? >$launch.status; rm -f launches/pid) &>$launch.log </dev/null &
        exec 9>&-
    fi
    flock launches/lock true >/dev/null 2>&1 &
    tail -n +1 -f -s 0.2 --pid=\$! $launch.log
    exit \$(cat $launch.status || echo 1)"
