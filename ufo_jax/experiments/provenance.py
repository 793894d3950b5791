"""What a run really used, for `results.json`. It is for publishing, so it names no folder."""

import dataclasses
import platform
from importlib import metadata
from pathlib import Path

import jax

from ufo_jax import __version__
from ufo_jax.fitting.solver import Solver
from ufo_jax.predictors.base import Json, identify
from ufo_jax.tasks import registry
from ufo_jax.training.recipes import Recipe

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "scipy", "tokenizers")
_PATH_FIELDS = {"data_dir", "train_file", "eval_file", "descriptions", "source"}
_PATH_FIELDS |= {"model", "language_model", "encoder", "name"}


def environment() -> Json:
    versions = {"ufo-jax": __version__, "python": platform.python_version()}
    return {
        "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
        "device": {
            "platform": jax.default_backend(),
            "kind": jax.devices()[0].device_kind,
            "count": jax.device_count(),
            "hosts": jax.process_count(),
            "system": f"{platform.system()} {platform.machine()}",
        },
    }


def settings_used(solver: Solver, recipe: Recipe | None) -> Json:
    """With every default resolved. `training` is None where no step was taken."""
    scorer, encoder = solver.predictor.models
    assert scorer
    training = None
    if recipe and scorer.adaptation:
        training = dataclasses.asdict(recipe)
        del training["leave_one_out"]  # Training may switch it on, for a class with one example.
        training |= training.pop("sizes")
        training["trainable_layers"] = scorer.runner.architecture.layers - scorer.adaptation.depth
    task = solver.task
    return {
        "base_model": without_folders(identify(scorer.runner)),
        "encoder": encoder and without_folders(identify(encoder.runner)),
        "precision": scorer.runner.precision,
        "max_length": scorer.max_length,
        "task": without_folders(registry.to_settings(task)) if registry.is_builtin(task) else None,
        "training": training,
    }


def without_folders(fields: Json) -> Json:
    """An absolute path is cut to its last name."""
    return fields | {
        field: Path(value).name
        for field, value in fields.items()
        if field in _PATH_FIELDS and isinstance(value, str) and Path(value).is_absolute()
    }
