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
gcloud compute tpus tpu-vm ssh "$name" --zone="$zone" --worker=all --command="
    set -e
    mkdir -p ufo-jax
    tar -xf ufo-jax.tar -C ufo-jax
    cd ufo-jax
    for python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11} ''; do
        \"\$python\" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    if [ -z \"\$python\" ]; then
        echo \"\$HOSTNAME has no Python 3.11 or later; install one, or set PYTHON to its path\" >&2
        exit 2
    fi
    \"\$python\" -m venv .venv
    .venv/bin/pip install --quiet --editable '.[tpu]'
    .venv/bin/python train.py --coordinator=auto $(printf '%q ' "$@")"
