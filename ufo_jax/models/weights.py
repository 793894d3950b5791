"""Hugging Face safetensors ↔ our parameter tree."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from ufo_jax.errors import InputError
from ufo_jax.models.family import (
    Architecture,
    Family,
    Params,
    Tensors,
    Weight,
    layer_name,
    module_weights,
)

_DTYPES = {"F32": np.dtype("f4"), "F16": np.dtype("f2"), "BF16": np.dtype(ml_dtypes.bfloat16)}
_LAYER_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}
_OLD_SPELLINGS = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}


def read_tensors(folder: Path, family: Family) -> Tensors:
    """Map a checkpoint's tensors into memory, under BERT's names without their prefix.

    The safetensors library would copy them, which doubles the memory that a model takes.
    """
    whole = folder / "model.safetensors"
    files = [whole] if whole.exists() else sorted(folder.glob("model-*-of-*.safetensors"))
    if not files:
        raise InputError(f"{folder} has no model.safetensors; give a checkpoint in that format")
    tensors = {}
    for file in files:
        try:
            data = np.asarray(np.memmap(file, np.uint8, "r"))
            start = 8 + int(data[:8].view("<u8")[0])
            for name, entry in json.loads(data[8:start].tobytes()).items():
                if entry.get("dtype") in _DTYPES:
                    first, last = (start + offset for offset in entry["data_offsets"])
                    tensor = data[first:last].view(_DTYPES[entry["dtype"]])
                    tensors[_common_name(name, family)] = tensor.reshape(entry["shape"])
        except (ValueError, KeyError, OSError) as error:
            raise InputError(f"{file} is damaged or cut short; fetch it again") from error
    return tensors


def _common_name(name: str, family: Family) -> str:
    name = name.removeprefix(family.prefix)
    for spelling, common in {**family.spellings, **_OLD_SPELLINGS}.items():
        name = name.replace(spelling, common)
    return name


def fingerprint(tensors: Tensors, reading: str) -> str:
    """A digest of values spread over every tensor: tells checkpoints apart without reading all.

    `reading` is whatever else decides the outputs. Saved models hold this digest, so changing it
    needs a new format version.
    """
    digest = hashlib.sha256(reading.encode())
    for name in sorted(tensors):
        flat = tensors[name].reshape(-1)
        digest.update(name.encode() + flat[:1024].tobytes())
        digest.update(flat[:: max(1, flat.size // 16)].tobytes())
    return digest.hexdigest()[:32]


def _table(model: Architecture, tensors: Tensors, classes: int) -> Iterator[Weight]:
    width = model.width
    yield from model.family.weights(model, tensors)
    shapes = {"expand": (model.feed_forward, width), "contract": (width, model.feed_forward)}
    for index in range(model.layers):
        for ours, theirs in _LAYER_PARTS.items():
            shape = (width,) if ours.endswith("norm") else shapes.get(ours, (width, width))
            yield from module_weights(
                f"{layer_name(index)}/{ours}", f"encoder.layer.{index}.{theirs}", *shape
            )
    if classes:
        yield from module_weights("hidden", model.family.head[0], width, width)
        yield from module_weights("classifier", model.family.head[1], classes, width)


def to_params(tensors: Tensors, model: Architecture, class_rows: list[int], name: str) -> Params:
    """The parameter tree. `class_rows` is the head's row for each NLI class; empty, for no head.

    A row that stands for two classes gives each half of its probability.
    """
    flat, problems = {}, []
    for ours, theirs, shape in _table(model, tensors, len(set(class_rows))):
        if theirs not in tensors:
            problems.append(f"{theirs} is missing")
        elif tensors[theirs].shape != shape:
            problems.append(f"{theirs} is {tensors[theirs].shape}, not {shape}")
        else:
            flat[ours] = np.asarray(tensors[theirs], np.float32)
    if problems:
        more = f", and {len(problems) - 8} more" if len(problems) > 8 else ""
        raise InputError(
            f"the weights of {name} do not match its config.json: {'; '.join(problems[:8])}{more}. "
            "Give a whole checkpoint, such as small or large"
        )
    if class_rows:
        sharers = np.bincount(class_rows)[class_rows].astype(np.float32)
        flat["classifier/weight"] = flat["classifier/weight"][class_rows]
        flat["classifier/bias"] = flat["classifier/bias"][class_rows] - np.log(sharers)
    return unflatten_dict(flat, sep="/")


def write_tensors(params: Params, model: Architecture, original: Tensors, file: Path) -> None:
    """Write a model with its three-way head as `transformers` names it."""
    from safetensors.numpy import save_file

    flat, family, named = flatten_dict(params, sep="/"), model.family, {}
    for ours, name, _ in _table(model, original, classes=3):
        for spelling, common in family.spellings.items():
            name = name.replace(common, spelling)
        prefix = "" if name.startswith(family.outside_prefix) else family.prefix
        named[prefix + name] = np.ascontiguousarray(flat[ours])
    save_file(named, file, metadata={"format": "pt"})
