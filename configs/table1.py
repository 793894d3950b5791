"""The whole of the paper's Table 1, on the test splits. Needs an accelerator.

ufo-jax sweep configs/table1.py --workdir runs/table1
"""

from ml_collections import ConfigDict

from ufo_jax.experiments.config import default_config


def get_config() -> ConfigDict:
    return default_config(
        **{
            "eval_split": "test",
            "sweep.tasks": ("rte", "scitail", "mctest", "gap"),
            "sweep.methods": ("majority", "zero_shot", "target_only", "protonet", "stilts", "ufo"),
            "sweep.ks": (1, 3, 5, 10, -1),
        }
    )
