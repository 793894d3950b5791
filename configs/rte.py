"""RTE: entailment in news and Wikipedia text, from k examples of each class.

python train.py --config=configs/rte.py --workdir=runs/rte
"""

from ml_collections import ConfigDict

from ufo_jax.experiments.config import default_config


def get_config() -> ConfigDict:
    return default_config(task="rte")
