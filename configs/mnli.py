"""Pretraining on MNLI. Its model/ folder serves as `model` for any other run. Needs an accelerator.

python train.py --config=configs/mnli.py --workdir=runs/mnli
"""

from ml_collections import ConfigDict

from ufo_jax.experiments.config import default_config


def get_config() -> ConfigDict:
    return default_config(
        task="mnli",
        method="target_only",
        model="FacebookAI/roberta-large",
        k=-1,
        trainable_layers=-1,
        learning_rate=1e-5,
        max_length=128,
    )
