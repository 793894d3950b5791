"""What a sentence encoder declares about its own use, in sentence-transformers' files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.inference.encoder import Encoder
from ufo_jax.inference.sentences import ACTIVATIONS, POOLINGS, EncoderSpec
from ufo_jax.pretrained import hub

Tensors = dict[str, np.ndarray]
DEFAULT_ENCODER, LARGER_ENCODER = "intfloat/e5-small-v2", "intfloat/e5-base-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Half the default's cost, since it reads every sentence of a document.
SEARCH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# These were trained to see a prefix before a text, which only their model cards say.
_E5_PREFIX = "query: "
_E5_NAMES = {
    f"intfloat/{name}".format(size)
    for name in ("e5-{}", "e5-{}-v2", "e5-{}-unsupervised", "multilingual-e5-{}")
    for size in ("small", "base", "large")
}
# They tell a copy of the small or the base one, in any folder.
_E5_FINGERPRINTS = ("706b70a0641a187575ea754cb0faa585", "85928f1af687a1c7f33318c7d592f7e4")

# Older files have a flag for each mode. Several are joined in this order.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# Settings that are followed only at these values.
_USUAL = {
    "transformer_task": "feature-extraction",
    "processing_kwargs": None,
    "truncate_dim": None,
    "module_input_name": "sentence_embedding",
    "use_residual": None,
}
_POOLING_FILE = "1_Pooling/config.json"


def read_spec(encoder: Encoder) -> tuple[EncoderSpec, Tensors]:
    """The encoder's declarations and its Dense weights. What cannot be followed is refused."""
    location = hub.locate(*encoder.checkpoint[:2])
    is_e5 = location.name in _E5_NAMES or encoder.checkpoint.fingerprint in _E5_FINGERPRINTS
    spec = EncoderSpec(prefix=_E5_PREFIX if is_e5 else "")
    if location.name in (DEFAULT_ENCODER, LARGER_ENCODER, MULTILINGUAL_ENCODER):
        return spec, {}  # Known to pool by the mean, so that any cached copy works offline.
    try:
        return _declared(location, spec, encoder.traits.width)
    except (KeyError, TypeError, AttributeError) as error:
        raise _refusal(location, f"has a damaged declaration ({error!r})") from error


def declared_pooling(location: hub.Location) -> list[str]:
    """From that one file, whatever else the encoder declares."""
    needed = not (location.folder / _POOLING_FILE).exists() and any(
        path == "1_Pooling" for _, path in _modules(location)
    )
    return _pooling(location, _settings(location, _POOLING_FILE, needed=needed))


def _declared(location: hub.Location, spec: EncoderSpec, width: int) -> tuple[EncoderSpec, Tensors]:
    modules = _modules(location)
    if not modules:
        return spec, {}
    kinds = [kind for kind, _ in modules]
    known = kinds[:2] == ["Transformer", "Pooling"] and set(kinds[2:]) <= {"Dense", "Normalize"}
    if not known or modules[0][1]:
        raise _refusal(location, f"has the modules {', '.join(kinds)} in modules.json")
    pooling = _settings(location, f"{modules[1][1]}/config.json", needed=True)
    transformer = _settings(location, "sentence_bert_config.json")
    prompts = _settings(location, "config_sentence_transformers.json")
    prompt = prompts.get("default_prompt_name")
    length = transformer.get("max_seq_length") or _settings(location, "tokenizer_config.json").get(
        "model_max_length", spec.max_length
    )
    modes = _pooling(location, pooling)
    after, dense, width = [], {}, width * len(modes)
    for n, (kind, path) in enumerate(modules[2:]):
        if kind == "Dense":
            kind, weight, bias = _dense(location, path, width)
            dense[f"{n}.weight"], dense[f"{n}.bias"], width = weight, bias, len(weight)
        after.append(kind)
    return EncoderSpec(
        prefix=prompts["prompts"][prompt] if prompt else spec.prefix,
        pooling=modes,
        pools_prefix=pooling.get("include_prompt", True),
        lower_case=transformer.get("do_lower_case", False),
        max_length=int(min(length, spec.max_length)),
        modules=after,
    ), dense


def _modules(location: hub.Location) -> list[tuple[str, str]]:
    """Each module's kind and folder. Another library's module keeps its whole name."""
    if file := hub.fetch(location, "modules.json"):
        named = [(module["type"], module["path"]) for module in _json(file)]
        ours = "sentence_transformers."
        return [(kind.split(".")[-1] if kind.startswith(ours) else kind, at) for kind, at in named]
    folders = sorted(file.parent.name for file in location.folder.glob("[0-9]_*/config.json"))
    if folders not in ([], ["1_Pooling"]):
        raise _missing(location, "modules.json")
    return [("Transformer", ""), ("Pooling", "1_Pooling")] if folders else []


def _pooling(location: hub.Location, settings: Mapping[str, Any]) -> list[str]:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if settings.get(flag)]
    modes = settings.get("pooling_mode") or flagged or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if not set(modes) <= POOLINGS.keys():
        raise _refusal(location, f"asks for {' and '.join(modes)} pooling")
    return modes


def _dense(location: hub.Location, path: str, width: int) -> tuple[str, np.ndarray, np.ndarray]:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    settings = _settings(location, f"{path}/config.json", needed=True)
    activation = settings.get("activation_function", "Tanh").split(".")[-1]
    if activation not in ACTIVATIONS:
        raise _refusal(location, f"has the activation {activation} in {path}")
    file = hub.fetch(location, f"{path}/model.safetensors")
    if file is None:
        raise _missing(location, f"{path}/model.safetensors")
    try:
        tensors = load_file(file)
    except SafetensorError as error:
        raise InputError(f"{file} is damaged or cut short; fetch it again") from error
    weight = tensors["linear.weight"].astype(np.float32)
    if weight.shape[1:] != (width,):
        raise _refusal(location, f"has weights of shape {weight.shape} for {width} inputs")
    return activation, weight, tensors.get("linear.bias", np.zeros(len(weight))).astype(np.float32)


def _settings(location: hub.Location, name: str, *, needed: bool = False) -> Mapping[str, Any]:
    file = hub.fetch(location, name)
    if file is None and needed:
        raise _missing(location, name)
    settings = _json(file) if file else {}
    for key, usual in _USUAL.items():
        if settings.get(key) and settings[key] != usual:
            raise _refusal(location, f"sets {key} to {settings[key]!r} in {name}")
    return settings


def _json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"{file} is damaged ({error}); fetch the encoder again") from error


def _missing(location: hub.Location, name: str) -> InputError:
    return InputError(
        f"the encoder {location.name} lacks {name}, which decides its vectors; give a whole copy, "
        "with its weights as safetensors"
    )


def _refusal(location: hub.Location, fault: str) -> InputError:
    return InputError(
        f"the encoder {location.name} {fault}, which ufo-jax cannot follow; give another, such as "
        f"{DEFAULT_ENCODER}"
    )
