"""A model's name → a local folder of its files."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ufo_jax.errors import InputError

ALIASES = {
    "large": "FacebookAI/roberta-large-mnli",
    "small": "cross-encoder/nli-MiniLM2-L6-H768",
    "base": "cross-encoder/nli-deberta-v3-base",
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


def default_model(kind: str) -> str:
    """Both are fit for commercial use. `large` costs three times as much, and pays most here."""
    return "large" if kind in ("entailment", "coreference", "custom") else "base"


class Location(NamedTuple):
    """`name` is a Hugging Face name or an absolute folder; only the former has a revision."""

    name: str
    revision: str | None
    folder: Path

    def stamps(self) -> tuple[tuple[str, int, int], ...]:
        """Changes when the folder is written anew."""
        files = [
            (file.name, file.stat()) for file in sorted(self.folder.iterdir()) if file.is_file()
        ]
        return tuple((name, status.st_size, status.st_mtime_ns) for name, status in files)


def locate(model: str | os.PathLike[str], revision: str | None = None) -> Location:
    """Find a model, downloading it only when the cache lacks it."""
    name = os.fspath(model)
    if name in ALIASES and not Path(name, "config.json").is_file():
        name = ALIASES[name]
    folder = Path(name).expanduser()
    if name and revision is None and folder.is_dir():
        return Location(str(folder.resolve()), None, folder.resolve())
    refuse_missing_folder(name)
    if folder.is_file():
        raise InputError(f"{name} is a file; give the model's folder, which holds config.json")
    folder = _cached(name, revision) or _download(name, revision)
    return Location(name, folder.name, folder)


def refuse_missing_folder(name: str) -> None:
    """A name that no published model could have must be a folder's, so the hub is not asked."""
    if not (
        re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name) or os.path.exists(os.path.expanduser(name))
    ):
        raise InputError(
            f"there is no such folder as {name!r}; give a model's folder, {', '.join(ALIASES)}, "
            "or a Hugging Face name"
        )


def fetch(location: Location, file: str) -> Path | None:
    """One more file of a model, or None if the model has no such file.

    A cache may lack a file only because nobody has asked for it yet, so then the hub decides.
    """
    if (location.folder / file).is_file():
        return location.folder / file
    if location.revision is None or _known_to_lack(location, file):
        return None
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(location.name, file, revision=location.revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # The hub client raises many unrelated types.
        raise InputError(
            f"the cached copy of {location.name} lacks {file}, and the hub could not be asked for "
            f"it ({_cause(error)}); run once with the network, or give a folder that holds it all"
        ) from error


def _known_to_lack(location: Location, file: str) -> bool:
    import huggingface_hub as client

    name, revision, _ = location
    if client.try_to_load_from_cache(name, file, revision=revision) is client._CACHED_NO_EXIST:
        return True
    with suppress(Exception):  # Only newer clients keep a list of a model's files.
        return all(one.path != file for one in client.get_cached_repo_tree(name, revision=revision))
    return False


def _cached(name: str, revision: str | None) -> Path | None:
    """By the cache's documented layout, since importing the hub's client slows every start."""
    from huggingface_hub.constants import HF_HUB_CACHE

    with _naming(name):
        model, revision = (
            Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}"),
            revision or "main",
        )
        if (model / "refs" / revision).is_file():
            revision = (model / "refs" / revision).read_text().strip()
        folder, weights = model / "snapshots" / revision, ["model.safetensors"]
        index = folder / "model.safetensors.index.json"
        if index.is_file() and not (folder / weights[0]).is_file():
            weights = list(json.loads(index.read_bytes())["weight_map"].values())
    whole = all((folder / file).is_file() for file in {"config.json", "tokenizer.json", *weights})
    return folder if whole else None


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    with _naming(name):
        return Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub client raises many unrelated types.
        fault = f"there is no such folder as {name!r}, and a model of that name"
        if name in ALIASES.values():
            fault = f"the model {name!r}"
        raise InputError(
            f"{fault} is not cached and could not be downloaded ({_cause(error)}); check the name "
            f"and the network, or give {', '.join(ALIASES)}, or a folder that holds it"
        ) from error


def _cause(error: Exception) -> str:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    replies = (getattr(one, "response", None) for one in (error, error.__cause__))
    if any(getattr(reply, "status_code", None) in (401, 403) for reply in replies):
        cause += " If it is gated or private, get access, and put your token in HF_TOKEN"
    return cause
