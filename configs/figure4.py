"""The paper's Figure 4: span classification against entailment on GAP. Needs an accelerator.

ufo-jax sweep configs/figure4.py --workdir runs/figure4
"""

from ml_collections import ConfigDict

from ufo_jax.experiments.config import default_config


def get_config() -> ConfigDict:
    return default_config(
        **{
            "task": "gap",
            "eval_split": "test",
            "sweep.methods": ("spans", "target_only"),
            "sweep.ks": (-1,),
            "sweep.fractions": tuple(tenths / 10 for tenths in range(1, 11)),
            "sweep.seeds": (42, 16, 32),
        }
    )
