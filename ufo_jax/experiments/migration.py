"""A workdir of any release → today's. No other code knows what those lacked."""

import copy
from typing import TYPE_CHECKING

import numpy as np

from ufo_jax.inference.encoder import Json
from ufo_jax.runtime import devices

if TYPE_CHECKING:
    from ml_collections import ConfigDict

# How runs trained before these were fields. Any other new field's default changes nothing.
_FORMERLY_FIXED = {"feature": "first_token", "authors_adam": False}


def upgrade_config(saved: Json) -> Json:
    # Here, so that a workdir can be used without ml_collections.
    from ufo_jax.experiments.config import default_config, identity

    return identity(default_config()) | _FORMERLY_FIXED | saved


def upgrade_results(saved: Json) -> Json:
    return {"score_interval": None} | saved


def as_it_began(config: "ConfigDict", saved: Json | None) -> "ConfigDict":
    """`config`, with what the lead host's begun run had no field for, so that it resumes."""
    lacking = np.array([saved is not None and field not in saved for field in _FORMERLY_FIXED])
    config = copy.deepcopy(config)
    for field, lacked in zip(_FORMERLY_FIXED, devices.gather_from_hosts(lacking)[0], strict=True):
        if lacked and config[field] is None:
            config[field] = _FORMERLY_FIXED[field]
    return config
