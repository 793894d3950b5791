"""MCTest-500: multiple choice about stories, from k questions.

python train.py --config=configs/mctest.py --workdir=runs/mctest
"""

from ml_collections import ConfigDict

from ufo_jax.experiments.config import default_config


def get_config() -> ConfigDict:
    return default_config(task="mctest")
