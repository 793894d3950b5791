"""GAP: whom a pronoun means, from k passages.

python train.py --config=configs/gap.py --workdir=runs/gap
"""

from ml_collections import ConfigDict

from ufo_jax.experiments.config import default_config


def get_config() -> ConfigDict:
    return default_config(task="gap")
