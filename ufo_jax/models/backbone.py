"""A pretrained checkpoint, checked and ready to run."""

import dataclasses
import functools
import json
import os
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ufo_jax.data.tokens import Tokenizer
from ufo_jax.errors import InputError
from ufo_jax.models import hub, weights
from ufo_jax.models.roberta import Architecture, Params
from ufo_jax.tasks.base import NLI_CLASSES

# "nli" needs a trained three-way head, "language_model" gets a fresh one, "sentence" has none.
Role = Literal["nli", "language_model", "sentence"]
_HEAD = "classifier.out_proj.weight"
_WANTED = "give a RoBERTa trained on MNLI, such as small or large"


@dataclasses.dataclass(frozen=True, eq=False)
class Backbone:
    """`params` are read-only host arrays, shared by everything that uses the checkpoint."""

    location: hub.Location
    fingerprint: str
    architecture: Architecture
    params: Params
    tokenizer: Tokenizer
    role: Role


def load_backbone(
    model: str | os.PathLike[str], role: Role = "nli", revision: str | None = None
) -> Backbone:
    location = hub.locate(model, revision)
    # The files' times are part of the key, so that a folder written anew is read anew.
    stamps = tuple(
        (file.name, file.stat().st_mtime_ns)
        for file in sorted(location.folder.iterdir())
        if file.is_file()
    )
    return _load(location, role, stamps)


@functools.lru_cache(maxsize=3)
def _load(location: hub.Location, role: Role, stamps: tuple[tuple[str, int], ...]) -> Backbone:
    config = _read_config(location.folder)
    architecture = _architecture(config, location.name, role)
    tensors = weights.read_tensors(location.folder)
    class_order = _class_order(config, tensors, location.name) if role == "nli" else None
    params = weights.to_params(tensors, architecture, class_order, location.name)
    if role == "language_model":
        params |= _fresh_head(architecture.width)
    tokenizer = Tokenizer(location.folder)
    if tokenizer.vocabulary > architecture.vocabulary:
        raise InputError(
            f"the tokenizer of {location.name} has {tokenizer.vocabulary} tokens but its weights "
            f"have {architecture.vocabulary}; use the checkpoint's own tokenizer"
        )
    fingerprint = weights.fingerprint(tensors, f"{class_order} {tokenizer.sample_of_vocabulary()}")
    return Backbone(location, fingerprint, architecture, params, tokenizer, role)


def has_nli_head(folder: Path) -> bool:
    return _HEAD in weights.read_tensors(folder)


def _read_config(folder: Path) -> dict[str, Any]:
    file = folder / "config.json"
    if not file.exists():
        raise InputError(f"{folder} has no config.json, so it is not a base model; {_WANTED}")
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged ({error}); fetch the model again") from error


def _architecture(config: dict[str, Any], name: str, role: Role) -> Architecture:
    family = config.get("model_type")
    if role == "sentence" and family not in ("bert", "roberta", "mpnet"):
        raise InputError(
            f"{name} is a {family} model; give a BERT, RoBERTa or MPNet sentence encoder, "
            "such as sentence-transformers/all-MiniLM-L6-v2"
        )
    if role != "sentence" and family != "roberta":
        raise InputError(f"{name} is a {family} model, which is not supported; {_WANTED}")
    for field, supported in (("hidden_act", "gelu"), ("position_embedding_type", "absolute")):
        if config.get(field, supported) != supported:
            raise InputError(f"{name} has {field}={config[field]}; give a model with {supported}")
    try:
        return Architecture(
            vocabulary=config["vocab_size"],
            width=config["hidden_size"],
            heads=config["num_attention_heads"],
            layers=config["num_hidden_layers"],
            feed_forward=config["intermediate_size"],
            positions=config["max_position_embeddings"],
            first_position=0 if family == "bert" else config.get("pad_token_id", 1) + 1,
            epsilon=config.get("layer_norm_eps", 1e-12),
        )
    except KeyError as error:
        raise InputError(f"the config.json of {name} lacks {error}; add it") from error


def _class_order(config: dict[str, Any], tensors: dict[str, np.ndarray], name: str) -> list[int]:
    """The head's rows for entailment, neutral and contradiction, found by their names."""
    if _HEAD not in tensors:
        raise InputError(f"{name} has no NLI head; {_WANTED}, or train one with configs/mnli.py")
    labels = config.get("id2label", {})
    rows = {str(label).strip().lower(): int(row) for row, label in labels.items()}
    if sorted(rows) != sorted(NLI_CLASSES) or sorted(rows.values()) != [0, 1, 2]:
        raise InputError(
            f"the labels of {name} are {list(labels.values())}; set id2label in its config.json "
            f"to entailment, neutral and contradiction in the head's order, or {_WANTED}"
        )
    return [rows[label] for label in NLI_CLASSES]


def _fresh_head(width: int) -> Params:
    random = np.random.default_rng(0)
    return {
        part: {
            "weight": random.normal(0, 0.02, (outputs, width)).astype(np.float32),
            "bias": np.zeros(outputs, np.float32),
        }
        for part, outputs in (("hidden", width), ("classifier", 3))
    }


def export_backbone(backbone: Backbone, trained: Params, folder: Path) -> None:
    """Write the checkpoint with `trained` weights in place, as a base model of its own."""
    config = _read_config(backbone.location.folder) | {
        "architectures": ["RobertaForSequenceClassification"],
        "id2label": dict(enumerate(NLI_CLASSES)),
        "label2id": {label: row for row, label in enumerate(NLI_CLASSES)},
        "type_vocab_size": 1,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    backbone.tokenizer.save(folder)
    file = folder / "model.safetensors"
    weights.write_tensors(backbone.params | trained, backbone.architecture, file)
