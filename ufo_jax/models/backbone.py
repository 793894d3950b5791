"""A pretrained checkpoint, checked and ready to run."""

import dataclasses
import functools
import hashlib
import json
import os
import re
from pathlib import Path

import numpy as np

from ufo_jax.data.tokens import Tokenizer
from ufo_jax.errors import InputError
from ufo_jax.inference.encoder import Adaptation, Checkpoint, Role, Traits
from ufo_jax.models import bert, deberta, weights
from ufo_jax.models.changes import with_changes
from ufo_jax.models.family import Architecture, Config, Family, Params
from ufo_jax.pretrained import hub
from ufo_jax.pretrained.sharing import shared
from ufo_jax.tasks.base import ENTAILMENT, NLI_CLASSES

FAMILIES = (bert.BERT, bert.ROBERTA, bert.XLM_ROBERTA, bert.MPNET, deberta.DEBERTA)
# What a config can change without changing a weight's shape.
_DECIDING = ("heads", "layers", "positions", "first_position", "epsilon", "buckets", "typed_pairs")
_WANTED = "give a model trained on MNLI, such as small or large"
_NOT_ENTAILMENT = re.compile(r"(not?|non)[ _-]?entailment|neutral|contradiction")


@dataclasses.dataclass(frozen=True, eq=False)
class Backbone:
    """`params` are read-only host arrays, shared by everything that uses the checkpoint."""

    location: hub.Location
    fingerprint: str
    architecture: Architecture
    params: Params
    tokenizer: Tokenizer
    role: Role
    two_way: bool = False  # Its head knows only entailment and not.

    @property
    def traits(self) -> Traits:
        return Traits(self.architecture.width, self.architecture.max_length, self.two_way)

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        """Saved models hold its digests, so changing what they cover needs a new format version."""
        model, (name, revision, _) = self.architecture, self.location
        sizes = [getattr(model, field) for field in _DECIDING]
        reading = repr([model.family.name, sizes, self.tokenizer.sample_of_behaviour()])
        configuration = hashlib.sha256(reading.encode()).hexdigest()[:32]
        return Checkpoint(name, revision, self.role, self.fingerprint, configuration)

    def trained_parts(self, adaptation: Adaptation) -> Params:
        """Those that take the place of the checkpoint's, or join them."""
        params = adaptation.params
        return with_changes(self.params, params) if self.role == "sentence" else params


def load_backbone(
    model: str | os.PathLike[str], role: Role = "nli", revision: str | None = None
) -> Backbone:
    location = hub.locate(model, revision)
    return _load(location, role, location.stamps())


@shared
def _load(location: hub.Location, role: Role, stamps: object) -> Backbone:
    name, config = location.name, read_config(location.folder)
    architecture = _architecture(config, name)
    family = architecture.family
    tensors = weights.read_tensors(location.folder, family)
    if role == "nli" and f"{family.head[1]}.weight" not in tensors:
        raise InputError(f"{name} has no NLI head; {_WANTED}, or train one with configs/mnli.py")
    rows = _class_rows(config, name) if role == "nli" else []
    params = weights.to_params(tensors, architecture, rows, name)
    if role == "language_model":
        params |= _fresh_head(architecture.width)
    tokenizer = Tokenizer(location.folder)
    if role != "sentence" and tokenizer.pair_markers == 2:
        raise InputError(
            f"the tokenizer of {name} puts no marker between a pair's texts; use the checkpoint's "
            "own tokenizer"
        )
    architecture = dataclasses.replace(architecture, typed_pairs=tokenizer.typed_pairs)
    if tokenizer.vocabulary > architecture.vocabulary:
        raise InputError(
            f"the tokenizer of {name} has {tokenizer.vocabulary} tokens but its weights "
            f"have {architecture.vocabulary}; use the checkpoint's own tokenizer"
        )
    fingerprint = weights.fingerprint(tensors, f"{rows or None} {tokenizer.sample_of_vocabulary()}")
    two_way = len(set(rows)) == 2
    return Backbone(location, fingerprint, architecture, params, tokenizer, role, two_way)


def has_nli_head(folder: Path) -> bool:
    family = _family(read_config(folder), str(folder))
    return f"{family.head[1]}.weight" in weights.read_tensors(folder, family)


def read_config(folder: Path) -> Config:
    file = folder / "config.json"
    if not file.exists():
        raise InputError(f"{folder} has no config.json, so it is not a base model; {_WANTED}")
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{file} is damaged ({error}); fetch the model again") from error


def _family(config: Config, name: str) -> Family:
    for family in FAMILIES:
        if family.name == config.get("model_type"):
            return family
    raise InputError(
        f"{name} is a {config.get('model_type')} model, which is not supported; give one whose "
        f"model_type is {', '.join(family.name for family in FAMILIES)}"
    )


def _architecture(config: Config, name: str) -> Architecture:
    family = _family(config, name)
    try:
        needs = [("hidden_act", config.get("hidden_act", "gelu"), "gelu"), *family.requires(config)]
        for field, value, supported in needs:
            if value != supported:
                raise InputError(f"{name} has {field}={value}; give a model with {supported}")
        return Architecture(
            family,
            vocabulary=config["vocab_size"],
            width=config["hidden_size"],
            heads=config["num_attention_heads"],
            layers=config["num_hidden_layers"],
            feed_forward=config["intermediate_size"],
            positions=config["max_position_embeddings"],
            epsilon=config.get("layer_norm_eps", 1e-12),
            **family.sizes(config),
        )
    except KeyError as error:
        raise InputError(f"the config.json of {name} lacks {error}; add it") from error


def _class_rows(config: Config, name: str) -> list[int]:
    """The head's rows for entailment, neutral and contradiction, found by their names."""
    labels = config.get("id2label", {})
    rows = {str(label).strip().lower(): int(row) for row, label in labels.items()}
    if sorted(rows.values()) == list(range(len(labels))):
        if sorted(rows) == sorted(NLI_CLASSES):
            return [rows[label] for label in NLI_CLASSES]
        others = [row for label, row in rows.items() if _NOT_ENTAILMENT.fullmatch(label)]
        if len(rows) == 2 and ENTAILMENT in rows and others:
            return [rows[ENTAILMENT], *others, *others]
    raise InputError(
        f"the labels of {name} are {list(labels.values())}; set id2label in its config.json, in "
        "the head's order, to entailment, neutral and contradiction, or to entailment and "
        f"not_entailment, or {_WANTED}"
    )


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
    model, source = backbone.architecture, backbone.location.folder
    config = {
        **read_config(source),
        "architectures": None,  # The original's may name a model without a classifier.
        "id2label": dict(enumerate(NLI_CLASSES)),
        "label2id": {label: row for row, label in enumerate(NLI_CLASSES)},
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    backbone.tokenizer.save(folder)
    if (settings := source / "tokenizer_config.json").exists():
        (folder / settings.name).write_bytes(settings.read_bytes())
    original = weights.read_tensors(source, model.family)
    weights.write_tensors(backbone.params | trained, model, original, folder / "model.safetensors")
