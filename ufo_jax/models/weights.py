"""Hugging Face safetensors ↔ our parameter tree."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from ufo_jax.errors import InputError
from ufo_jax.models.roberta import Architecture, Params, layer_name

_DTYPES: dict[str, Any] = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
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
_OTHER_SPELLINGS = {
    "attention.attn.q.": "attention.self.query.",
    "attention.attn.k.": "attention.self.key.",
    "attention.attn.v.": "attention.self.value.",
    "attention.attn.o.": "attention.output.dense.",
    "attention.LayerNorm.": "attention.output.LayerNorm.",
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
}
_TOKEN_TYPES = "embeddings.token_type_embeddings.weight"
Entry = tuple[str, str, tuple[int, ...]]


def read_tensors(folder: Path) -> dict[str, np.ndarray]:
    """Map a checkpoint's tensors into memory, under RoBERTa's names without their prefix.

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
                    tensors[_common_name(name)] = tensor.reshape(entry["shape"])
        except (ValueError, KeyError, OSError) as error:
            raise InputError(f"{file} is damaged or cut short; fetch it again") from error
    return tensors


def _common_name(name: str) -> str:
    for prefix in ("roberta.", "bert.", "mpnet."):
        name = name.removeprefix(prefix)
    for spelling, common in _OTHER_SPELLINGS.items():
        name = name.replace(spelling, common)
    return name


def fingerprint(tensors: dict[str, np.ndarray], reading: str) -> str:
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


def _module(ours: str, theirs: str, *shape: int) -> Iterator[Entry]:
    yield f"{ours}/{'weight' if len(shape) == 2 else 'scale'}", f"{theirs}.weight", shape
    yield f"{ours}/bias", f"{theirs}.bias", shape[:1]


def _name_table(sizes: Architecture, with_head: bool) -> Iterator[Entry]:
    """Our path, the checkpoint's name and the shape of every weight."""
    width = sizes.width
    yield "embeddings/words", "embeddings.word_embeddings.weight", (sizes.vocabulary, width)
    yield "embeddings/positions", "embeddings.position_embeddings.weight", (sizes.positions, width)
    yield from _module("embeddings/norm", "embeddings.LayerNorm", width)
    shapes = {"expand": (sizes.feed_forward, width), "contract": (width, sizes.feed_forward)}
    for index in range(sizes.layers):
        for ours, theirs in _LAYER_PARTS.items():
            shape = (width,) if ours.endswith("norm") else shapes.get(ours, (width, width))
            yield from _module(
                f"{layer_name(index)}/{ours}", f"encoder.layer.{index}.{theirs}", *shape
            )
    if with_head:
        yield from _module("hidden", "classifier.dense", width, width)
        yield from _module("classifier", "classifier.out_proj", 3, width)


def to_params(
    tensors: dict[str, np.ndarray], sizes: Architecture, class_order: list[int] | None, name: str
) -> Params:
    """The parameter tree. `class_order` picks the head's rows; None leaves the head out."""
    flat, problems = {}, []
    for ours, theirs, shape in _name_table(sizes, class_order is not None):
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
    token_types = tensors.get(_TOKEN_TYPES, np.zeros((1, sizes.width)))
    flat["embeddings/token_type"] = np.asarray(token_types[0], np.float32)
    if class_order is not None:
        for path in ("classifier/weight", "classifier/bias"):
            flat[path] = flat[path][class_order]
    if (table := tensors.get("encoder.relative_attention_bias.weight")) is not None:
        flat["relative_bias"] = np.asarray(table, np.float32)
    return unflatten_dict(flat, sep="/")


def write_tensors(params: Params, sizes: Architecture, file: Path) -> None:
    """Write a RoBERTa with its head as `transformers` names it."""
    from safetensors.numpy import save_file

    flat = flatten_dict(params, sep="/")
    tensors = {theirs: flat[ours] for ours, theirs, _ in _name_table(sizes, True)}
    tensors[_TOKEN_TYPES] = flat["embeddings/token_type"][None]
    named = {
        name if name.startswith("classifier.") else f"roberta.{name}": np.ascontiguousarray(tensor)
        for name, tensor in tensors.items()
    }
    save_file(named, file, metadata={"format": "pt"})
