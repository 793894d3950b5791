"""What `train.py` does once its flags are parsed."""

import os
import socket
import sys
import traceback

import jax
from ml_collections import ConfigDict

from ufo_jax.errors import InputError, notices
from ufo_jax.experiments.config import check_config, default_config
from ufo_jax.experiments.idle import idle_notice
from ufo_jax.experiments.own_files import recommending
from ufo_jax.experiments.run import closing_line, run
from ufo_jax.experiments.workdir import Preempted
from ufo_jax.paths import local_path
from ufo_jax.runtime import devices

PREEMPTED = 143  # 128 + SIGTERM, as schedulers expect.
_INTERRUPTED = 130


def launch(
    config: ConfigDict, workdir: str, coordinator: str, hosts: int, host: int, timeout: int
) -> int:
    """Run one experiment, print its closing line, and return the exit status."""
    try:
        folder = local_path(workdir, "workdir")
        if coordinator:
            devices.join_hosts(coordinator, hosts, host, timeout)
            if devices.is_lead_host():  # On a TPU that need not be worker 0.
                notices.warning("%s leads, and keeps %s", socket.gethostname(), folder.absolute())
        elif (hosts, host) != (1, 0):
            raise InputError("--hosts needs --coordinator=ADDRESS:PORT, the address of host 0")
        check_config(config)
        if devices.is_lead_host():
            _notice_idle_fields(config)
        with recommending("--config."):
            results = run(config, folder)
    except Preempted as stop:
        print(stop, file=sys.stderr)
        return PREEMPTED
    except KeyboardInterrupt:
        return _fail("interrupted; the same command resumes", _INTERRUPTED)
    except (InputError, OSError) as error:
        return _fail(f"error: {error}", 2)
    except Exception:
        return _fail(traceback.format_exc(), 1)
    if results:
        print(closing_line(results))
    return 0


def _notice_idle_fields(config: ConfigDict) -> None:
    if notice := idle_notice(config):
        notices.warning("%s", notice)
    if config.sweep.to_dict() != default_config().sweep.to_dict():
        notices.warning("train.py makes one run, and does not use sweep; `ufo-jax sweep` does")


def _fail(message: str, status: int) -> int:
    print(message, file=sys.stderr, flush=True)
    if jax.distributed.is_initialized():
        os._exit(status)  # An orderly exit would wait for hosts that are waiting for this one.
    return status
