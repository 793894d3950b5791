"""Run one experiment: python train.py --config=configs/scitail.py --workdir=runs/scitail"""

from collections.abc import Sequence

from absl import app, flags, logging
from ml_collections import config_flags

CONFIG = config_flags.DEFINE_config_file("config", None, "The experiment, from configs/.")
WORKDIR = flags.DEFINE_string("workdir", None, "Where results go. The same command resumes.")
COORDINATOR = flags.DEFINE_string(
    "coordinator", "", "For several hosts: ADDRESS:PORT of host 0, or auto on Slurm and TPU VMs."
)
HOSTS = flags.DEFINE_integer("hosts", 1, "The number of hosts, with --coordinator=ADDRESS:PORT.")
HOST = flags.DEFINE_integer("host", 0, "This host's number, from 0.")
TIMEOUT = flags.DEFINE_integer(
    "host_timeout", 60, "Seconds of silence until a host counts as lost."
)


def main(arguments: Sequence[str]) -> int:
    if len(arguments) > 1:
        raise app.UsageError(f"unexpected {arguments[1]!r}; flags look like --config.k=5", 2)
    logging.set_verbosity(logging.WARNING)
    from ufo_jax.experiments.launch import launch

    return launch(
        CONFIG.value, str(WORKDIR.value), COORDINATOR.value, HOSTS.value, HOST.value, TIMEOUT.value
    )


if __name__ == "__main__":
    flags.mark_flags_as_required(["config", "workdir"])
    app.run(main)
