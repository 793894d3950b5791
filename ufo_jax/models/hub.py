"""A model's name → a local folder of its files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ufo_jax.errors import InputError

ALIASES = {
    "large": "FacebookAI/roberta-large-mnli",
    "small": "cross-encoder/nli-MiniLM2-L6-H768",
    "deberta": "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "deberta-large": "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli",
    "multilingual": "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
}
_FILES = [
    "config.json",
    "model*.safetensors",
    "model.safetensors.index.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "vocab.*",
    "merges.txt",
    "1_Pooling/config.json",
]


class Location(NamedTuple):
    """`name` is a Hugging Face name or an absolute folder; only the former has a revision."""

    name: str
    revision: str | None
    folder: Path


def locate(model: str | os.PathLike[str], revision: str | None = None) -> Location:
    """Find a model, downloading it only when the cache lacks it."""
    name = ALIASES.get(os.fspath(model), os.fspath(model))
    folder = Path(name).expanduser()
    if name and revision is None and folder.is_dir():
        return Location(str(folder.resolve()), None, folder.resolve())
    if not name or name.startswith((".", "/", "~")) or name.count("/") > 1 or folder.is_file():
        raise InputError(
            f"there is no model folder {name!r}; give small, large, a Hugging Face name, "
            "or a folder with config.json and model.safetensors"
        )
    folder = _cached(name, revision) or _download(name, revision)
    return Location(name, folder.name, folder)


def _cached(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with _naming(name):
        found = [
            try_to_load_from_cache(name, file, revision=revision)
            for file in ("config.json", "model.safetensors", "tokenizer.json")
        ]
    return Path(str(found[0])).parent if all(isinstance(path, str) for path in found) else None


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    with _naming(name):
        return Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub client raises many unrelated types.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
        raise InputError(
            f"the model {name!r} is not a folder, is not cached and could not be downloaded "
            f"({cause}); check the name and the network, or give a folder that holds it"
        ) from error
