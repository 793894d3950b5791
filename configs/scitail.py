"""SciTail: entailment in science text, from k examples of each class.

python train.py --config=configs/scitail.py --workdir=runs/scitail
"""

from ml_collections import ConfigDict

from ufo_jax.experiments.config import default_config


def get_config() -> ConfigDict:
    return default_config(task="scitail")
