"""The small model on the example support tickets: a minute or two on two cores.

python train.py --config=configs/quickstart.py --workdir=runs/quickstart
"""

from pathlib import Path

from ml_collections import ConfigDict

from ufo_jax.experiments.config import default_config

TICKETS = Path(__file__).resolve().parent.parent / "examples" / "tickets"


def get_config() -> ConfigDict:
    return default_config(
        task="files",
        model="small",
        k=5,
        train_file=str(TICKETS / "train.csv"),
        eval_file=str(TICKETS / "test.csv"),
        eval_split="test",
    )
