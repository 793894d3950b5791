"""The MODEL argument: a folder that `fit` saved, or a base model to ask zero-shot."""

import json
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import ufo_jax
from ufo_jax.errors import InputError
from ufo_jax.experiments import flags
from ufo_jax.tasks import Task
from ufo_jax.tasks.registry import from_settings

if TYPE_CHECKING:
    from ufo_jax import UFOEntail

CHUNK_ROWS = 256

T = TypeVar("T")


def saved_task(args: Namespace) -> Task | None:
    """The task of a saved model, read without its weights; None for a base model."""
    from ufo_jax.saving import is_saved_model

    if not is_saved_model(args.model):
        _check_base_model(args.model, is_saved_model(Path(args.model) / "model"))
        return None
    for name in flags.given(args, [*flags.TASK_FLAGS, "max_length"]):
        raise InputError(
            f"{flags.spelled(name)} does not apply to {args.model}, which keeps the settings it "
            "was fitted with; leave it out, or give it to `ufo-jax fit`"
        )
    try:
        task = from_settings(json.loads(manifest_of(args).read_bytes())["task"])
    except (OSError, ValueError, LookupError, TypeError):
        task = ufo_jax.load(args.model).task_  # Loading says what is wrong with the folder.
    if args.task not in (None, task.kind):
        raise InputError(f"{args.model} was fitted for {task.kind}; leave out --task {args.task}")
    return task


def manifest_of(args: Namespace) -> Path:
    from ufo_jax.saving import MANIFEST

    return Path(args.model).expanduser() / MANIFEST


def training_pairs(args: Namespace) -> list[tuple[str, str]]:
    """The premise and hypothesis of each example that a saved model keeps."""
    manifest = manifest_of(args)
    kept = manifest.parent / json.loads(manifest.read_bytes())["content"] / "examples.json"
    try:
        return [(one["premise"], one["hypothesis"]) for one in json.loads(kept.read_bytes())]
    except FileNotFoundError:  # A fit has just replaced the model.
        return []


def open_model(args: Namespace, task: Task, *, saved: bool) -> "UFOEntail":
    settings = flags.given(args, ("max_length", "precision"))
    if saved:
        return ufo_jax.load(args.model, **settings)
    return ufo_jax.UFOEntail(task, model=args.model, **settings)


def chunks(values: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, CHUNK_ROWS)):
        yield chunk


def _check_base_model(name: str, is_workdir: bool) -> None:
    path = Path(name)
    if is_workdir:
        raise InputError(f"{name} is a run's folder; give the model in it, {path / 'model'}")
    if path.is_file():
        raise InputError(f"{name} is a file, not a model; give the model first, then the file")
    if path.is_dir() and not (path / "config.json").exists():
        raise InputError(
            f"{name} holds no model: it has neither the manifest that `ufo-jax fit` saves nor a "
            "checkpoint's config.json; name another folder, or fit again"
        )
