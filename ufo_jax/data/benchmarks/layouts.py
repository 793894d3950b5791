"""Where each benchmark's files lie under `data_dir`."""

from collections.abc import Sequence
from pathlib import Path

from ufo_jax.errors import InputError

# The folders that the publishers' archives and repositories unpack to.
_PUBLISHERS_FOLDERS = {
    "mnli": ("multinli_1.0", "MNLI"),
    "rte": ("RTE",),
    "scitail": ("tsv_format", "SciTailV1.1/tsv_format", "SciTailV1/tsv_format"),
    "mctest": ("MCTest", "MCTestAnswers", "Statements", "statements"),
    "gap": ("gap-coreference", "gap-coreference-master"),
}
NAMES = tuple(_PUBLISHERS_FOLDERS)
SPLITS = ("train", "dev", "test")


def check_name(name: str) -> None:
    if name not in NAMES:
        raise InputError(f"there is no benchmark {name!r}; use one of {', '.join(NAMES)}")


def file_names(name: str, split: str) -> list[str]:
    """The names that a split's main file goes by, the preferred one first."""
    if name == "mnli":
        stem = "train" if split == "train" else "dev_matched"
        original = [f"multinli_1.0_{stem}.jsonl", f"multinli_1.0_{stem}.txt"]
        return [*original, f"{stem}.tsv", f"{stem}.jsonl", f"{stem}_sample.jsonl"]
    if name == "gap":
        stem = {"train": "development", "dev": "validation", "test": "test"}[split]
        return [f"gap-{stem}.tsv"]
    prefix = {"rte": "", "scitail": "scitail_1.0_", "mctest": "mc500."}[name]
    return [f"{prefix}{split}.tsv"]


def find_file(name: str, names: Sequence[str], data_dir: Path) -> Path | None:
    own = data_dir / name
    unpacked = [root / folder for root in (own, data_dir) for folder in _PUBLISHERS_FOLDERS[name]]
    paths = (folder / file for file in names for folder in (own, *unpacked))
    return next((path for path in paths if path.is_file()), None)


def require_file(name: str, names: Sequence[str], data_dir: Path) -> Path:
    path = find_file(name, names, data_dir)
    if path is None:
        raise InputError(
            f"{data_dir / name} has no {' or '.join(names)}; put the file there, set data_dir "
            f"to the folder that holds {name}/, or leave data_dir empty to download it"
        )
    return path
