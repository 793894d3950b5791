"""Run one experiment: python train.py --config=configs/scitail.py --workdir=runs/scitail"""

import re
import sys
import traceback
from collections.abc import Sequence

from absl import app, flags, logging
from ml_collections import config_flags
from ml_collections.config_flags import config_path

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
# ml_collections would read these as Python, and fail on text=A,B or take the label 1.10 for 1.1.
_REPEATED_TEXT = re.compile(r"(--?config\.(?:column|labels|describe)=)(.*)", re.DOTALL)


def _as_text(argument: str) -> str:
    repeated = _REPEATED_TEXT.fullmatch(argument)
    return repeated[1] + repr(repeated[2]) if repeated else argument


def parse_flags(arguments: list[str]) -> list[str]:
    """Parse as absl does, but end on a mistake with one line."""
    try:
        others = flags.FLAGS([_as_text(argument) for argument in arguments])
        CONFIG.value.keys()  # A missing config file is reported only on its first use.
        if len(others) == 1:
            return others
        mistake = f"unexpected {others[1]!r}; flags look like --config.k=5"
    except flags.Error as error:
        mistake = f"{' '.join(str(error).split())}; flags look like --config.k=5; see --help"
    except BrokenPipeError:  # Whatever reads --help has had enough.
        sys.exit(0)
    except (OSError, SyntaxError) as error:
        mistake = f"cannot load the config ({' '.join(str(error).split())})"
    except (AttributeError, LookupError, ValueError) as error:
        places = (frame.filename for frame in traceback.extract_tb(error.__traceback__))
        if config_path.__file__ not in places:
            raise  # The fault is in the config's own code.
        # Fields become flags in turn, so the first that has not is the unknown one.
        fields = re.findall(r"^--?(?:no)?config\.([^=\n]*)", "\n".join(arguments), re.MULTILINE)
        field = next((name for name in fields if f"config.{name}" not in flags.FLAGS), error)
        mistake = f"the config has no field {field}; docs/experiments.md lists the fields"
    print(f"error: {mistake}", file=sys.stderr)
    sys.exit(2)


def main(_: Sequence[str]) -> int:
    logging.set_verbosity(logging.WARNING)
    from ufo_jax.experiments.launch import launch

    return launch(
        CONFIG.value, str(WORKDIR.value), COORDINATOR.value, HOSTS.value, HOST.value, TIMEOUT.value
    )


if __name__ == "__main__":
    flags.mark_flags_as_required(["config", "workdir"])
    app.run(main, flags_parser=parse_flags)
