#!/usr/bin/env bash
# Copies the committed tree to every worker of a TPU VM, installs it, and runs train.py there:
#   cluster/tpu_vm.sh NAME ZONE --config=configs/mnli.py --workdir=runs/mnli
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
    mkdir -p ufo-jax && tar -xf ufo-jax.tar -C ufo-jax && cd ufo-jax
    ${PYTHON:-python3.11} -m venv .venv
    .venv/bin/pip install --quiet --editable '.[tpu]'
    .venv/bin/python train.py --coordinator=auto $(printf '%q ' "$@")"
