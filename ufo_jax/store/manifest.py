"""`manifest.json`: a saved model's format, task and settings."""

import json
import os
import re
from pathlib import Path
from typing import Any

from ufo_jax import __version__
from ufo_jax.errors import InputError
from ufo_jax.inference.encoder import Json
from ufo_jax.tasks import Classification, Questions, Task, registry
from ufo_jax.tasks.base import check_task

FORMAT = "ufo-jax"
FORMAT_VERSION = 8
LAST_IN_ORBAX = 4
LAST_WITHOUT_MIX = 6
MANIFEST = "manifest.json"
_CONTENT = re.compile(r"ufo-[0-9a-f]{16}")
StrPath = str | os.PathLike[str]


def is_saved_model(path: StrPath) -> bool:
    """True for an export, and for a damaged model, so that opening it says what is missing."""
    folder = Path(path).expanduser()
    if not folder.is_dir() or ((folder / "config.json").exists() and not contents(folder)):
        return False
    return (folder / MANIFEST).exists() or bool(contents(folder))


def contents(folder: Path) -> list[Path]:
    """The folders of arrays and examples, of which the manifest names one."""
    return [path for path in folder.glob("ufo-*") if _CONTENT.fullmatch(path.name)]


def new_manifest(task: Task, settings: Json) -> Json:
    custom = {"kind": "custom", "class": type(task).__name__, "labels": _learnt_labels(task)}
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "task": registry.to_settings(task) if registry.is_builtin(task) else custom,
        "hypotheses": _hypotheses(task),
        "settings": settings,
    }


def read_manifest(path: StrPath) -> Json:
    """Its task and settings are in today's form, whatever its version."""
    file = Path(path).expanduser().absolute() / MANIFEST
    if not file.parent.exists():
        raise InputError(f"there is no such folder as {path}; give the one that fit or save wrote")
    if not file.is_file():
        raise InputError(
            f"{file} is missing, so {file.parent} is not a saved model; give the whole folder "
            "that fit or save wrote"
        )
    try:
        manifest = json.loads(file.read_bytes())
        ours, version = manifest["format"] == FORMAT, manifest["format_version"]
        if ours and version <= LAST_IN_ORBAX:
            from ufo_jax.store.migration import upgrade_manifest

            manifest = upgrade_manifest(manifest)
    except (ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise InputError(
            f"{file} is damaged, or is not a ufo-jax manifest; restore it, or use another folder"
        )
    if version > FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {version}, which is newer than this ufo-jax reads "
            f"({FORMAT_VERSION}); upgrade ufo-jax"
        )
    return dict(manifest)


def saved_task(folder: StrPath, manifest: Json, given: Task | None = None) -> Task:
    """A saved model holds no code, so a custom task must be `given`."""
    saved = manifest["task"]
    if saved["kind"] != "custom":
        if given is not None:
            raise InputError(f"{folder} holds its own {saved['kind']} task; leave task= out")
        task = registry.from_settings(saved)
        _keep_wording(task, manifest["hypotheses"])
        return task
    if given is None:
        raise InputError(
            f"{folder} was fitted for the custom task {saved['class']}; open it in Python with "
            f"ufo_jax.load(path, task={saved['class']}(...))"
        )
    task = check_task(given)
    if manifest["hypotheses"] and not isinstance(task, Classification):
        raise InputError(f"{folder} was fitted for classification; give that task")
    if saved["labels"] is not None:
        task = check_task(task.with_labels(saved["labels"]))
        if _learnt_labels(task) not in (None, saved["labels"]):
            raise InputError(f"{folder} was fitted with labels={saved['labels']}; give those")
    return task


def _hypotheses(task: Task) -> Any:
    if isinstance(task, Questions):
        return list(map(_hypotheses, task.questions.values()))
    return list(task.hypotheses) if isinstance(task, Classification) else None


def _keep_wording(task: Task, hypotheses: Any) -> None:
    """A task keeps the wording that it was fitted with, however labels are worded now."""
    if isinstance(task, Questions):
        for question, own in zip(task.questions.values(), hypotheses, strict=True):
            _keep_wording(question, own)
    elif isinstance(task, Classification) and hypotheses:
        vars(task)["hypotheses"] = tuple(hypotheses)


def _learnt_labels(task: Task) -> list[object] | None:
    """Those of a user's task that learns them while fitting, as the built-in ones do."""
    learns = type(task).with_labels is not Task.with_labels
    labels = getattr(task, "labels", None) if learns else None
    return None if labels is None else list(labels)
