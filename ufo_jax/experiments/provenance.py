"""What a run really used, for `results.json`. It is for publishing, so it names no folder."""

import dataclasses
import platform
from importlib import metadata
from pathlib import Path

import jax

from ufo_jax import __version__
from ufo_jax.experiments.workdir import PATH_FIELDS
from ufo_jax.inference.encoder import Encoder, Json
from ufo_jax.inference.model import FittedModel
from ufo_jax.models.backbone import load_backbone
from ufo_jax.tasks import registry
from ufo_jax.training.recipes import Recipe

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "scipy", "tokenizers")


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


def settings_used(model: FittedModel, recipe: Recipe | None) -> Json:
    """With every default resolved. `training` is None where no step was taken."""
    scorer, embedder = model.scorer, model.embedder
    assert scorer
    training = None
    if recipe and (adaptation := scorer.encoder.adaptation):
        training = dataclasses.asdict(recipe)
        training |= training.pop("sizes")
        name, revision, role, *_ = scorer.encoder.checkpoint
        layers = load_backbone(name, role, revision).architecture.layers
        training["trainable_layers"] = layers - adaptation.depth
    task = model.task
    return {
        "base_model": _identity(scorer.encoder),
        "encoder": embedder and _identity(embedder.encoder),
        "precision": scorer.encoder.precision,
        "max_length": scorer.max_length,
        "task": without_folders(registry.to_settings(task)) if registry.is_builtin(task) else None,
        "training": training,
    }


def _identity(encoder: Encoder) -> Json:
    name, revision, _, fingerprint, _ = encoder.checkpoint
    return without_folders({"name": name, "revision": revision, "fingerprint": fingerprint})


def without_folders(fields: Json) -> Json:
    """An absolute path is cut to its last name."""
    return fields | {
        field: Path(value).name
        for field, value in fields.items()
        if field in (*PATH_FIELDS, "name") and isinstance(value, str) and Path(value).is_absolute()
    }
