"""The MODEL argument: a saved model, an export, or a base model to ask zero-shot."""

import dataclasses
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import ufo_jax
from ufo_jax.errors import InputError
from ufo_jax.inference.rule import FLAGS, DecisionRule
from ufo_jax.pretrained.hub import ALIASES, refuse_missing_folder
from ufo_jax.store.manifest import is_saved_model, read_manifest, saved_task
from ufo_jax.task_options import TASK_FLAGS, TaskOptions, given, lacks_labels, spelled
from ufo_jax.tasks import Classification, Extraction, Questions, Task

if TYPE_CHECKING:
    from ufo_jax import UFOEntail


def task_options(args: Namespace) -> TaskOptions:
    """With the task and columns of a saved model, which are read without its weights."""
    options = TaskOptions.of(vars(args))
    if not is_saved_model(args.model):
        _check_base_model(args)
        return options
    for name in given(vars(args), [*TASK_FLAGS, "question", "max_length"]):
        raise InputError(
            f"{spelled(name)} does not apply to {args.model}, which keeps the settings it "
            "was fitted with; leave it out, or give it to `ufo-jax fit`"
        )
    manifest = read_manifest(args.model)
    try:
        task, columns = saved_task(args.model, manifest), manifest["settings"]["columns"]
    except (LookupError, TypeError) as error:
        raise InputError(f"the model in {args.model} is damaged ({error!r}); restore it") from error
    if options.task not in (None, task.kind):
        raise InputError(f"{args.model} was fitted for {task.kind}; leave out --task {args.task}")
    return dataclasses.replace(options, saved=task, saved_columns=columns)


def zero_shot_task(args: Namespace, options: TaskOptions, kind: str) -> Task:
    task = options.zero_shot_task(kind)
    if lacks_labels(task):
        if args.model in ALIASES or Path(args.model).expanduser().exists():
            fault = f"{args.model} is not a saved model, and zero-shot {kind} needs the labels"
        else:
            fault = f"there is no such folder as {args.model}"
        raise InputError(
            f"{fault}; give the folder that `ufo-jax fit` saved or, to ask a base model, --label A "
            "--label B, or --descriptions FILE"
        )
    return task


def open_model(args: Namespace, task: Task | None = None) -> "UFOEntail":
    """A base model for `task`; without one, the saved model. The rule's flags override its own."""
    if task is None:
        model = ufo_jax.load(args.model, **given(vars(args), ("precision", "base")))
    else:
        _refuse_idle_encoder(task)
        model = ufo_jax.UFOEntail(
            task, args.model, **given(vars(args), ("precision", "max_length"))
        )
    return model.set_params(**given(vars(args), FLAGS))


def _refuse_idle_encoder(task: Task) -> None:
    """Zero-shot, a sentence encoder has only the labels' wording to compare a text with."""
    for question in task.questions.values() if isinstance(task, Questions) else ():
        _refuse_idle_encoder(question)
    if not isinstance(task, Classification) or task.encoder in (None, "default"):
        return
    if task.labels is not None and not all(task.meaningful):
        label = task.answers()[task.meaningful.index(False)]
        raise InputError(
            f"--encoder is not used zero-shot while a label such as {label!r} means nothing; word "
            "each such label with --describe LABEL=TEXT, or leave out --encoder"
        )


def refuse_idle_in_suggest(args: Namespace, task: Task) -> None:
    """With no labels to score, or no examples of spans, rows are chosen by their texts alone."""
    idle = ["ordinal"]
    if lacks_labels(task) or isinstance(task, Extraction):
        idle += ["template", "describe", "descriptions", "multi_label", "none_label"]
        idle += ["encoder"] if (args.encoder or "").lower() == "none" else []
    for name in given(vars(args), idle):
        raise InputError(
            f"{spelled(name)} would not change which rows are chosen; leave it out, and give it to "
            "`ufo-jax fit`"
        )


def rule_of(args: Namespace) -> DecisionRule:
    """What `open_model`'s model will follow, read without its weights."""
    rule = DecisionRule()
    if is_saved_model(args.model):
        manifest = read_manifest(args.model)
        task = saved_task(args.model, manifest)
        rule = DecisionRule.from_json(manifest["settings"].get("rule"), task)
    return rule.but(**given(vars(args), FLAGS))


def inputs(args: Namespace) -> list[str | None]:
    """The files and folders that a command with MODEL and FILE reads."""
    return [args.file, args.descriptions, own_folder(args.model), *(args.base or ())]


def own_folder(model: str) -> str | None:
    """None for a published model, even if some other folder has its name."""
    is_base = Path(model, "config.json").expanduser().exists()
    return model if is_base or is_saved_model(model) else None


def _check_base_model(args: Namespace) -> None:
    name, path = args.model, Path(args.model).expanduser()
    refuse_missing_folder(name)
    if is_saved_model(path / "model"):
        raise InputError(f"{name} is a run's folder; give the model in it, {path / 'model'}")
    if path.is_file():
        raise InputError(f"{name} is a file, not a model; give the model first, then the file")
    if path.is_dir() and name not in ALIASES and not (path / "config.json").exists():
        raise InputError(
            f"{name} holds no model: it has neither the manifest that `ufo-jax fit` saves nor a "
            "checkpoint's config.json; name another folder, or fit again"
        )
    if args.base:
        raise InputError(f"--base is for a saved model, and {name} is not one; leave it out")
