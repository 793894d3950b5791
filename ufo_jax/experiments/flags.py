"""Flags → a task, and the arguments of the readers and the estimator."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from ufo_jax.errors import InputError
from ufo_jax.files import read_descriptions
from ufo_jax.files.items import ReadingOptions
from ufo_jax.tasks import Classification, Relation, Task
from ufo_jax.tasks.registry import KINDS
from ufo_jax.tasks.templates import check_template, columns_named

_NAMED_LABELS = ("classification", "relation")
# The kinds of task that each flag applies to.
TASK_FLAGS = {
    "label": _NAMED_LABELS,
    "template": _NAMED_LABELS,
    "describe": _NAMED_LABELS,
    "descriptions": _NAMED_LABELS,
    "multi_label": ("classification",),
    "encoder": ("classification",),
    "ordinal": ("classification",),
    "symmetric": ("entailment",),
    "positive": ("entailment",),
    "none_label": ("relation",),
}


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def spelled(name: str) -> str:
    return "--" + name.replace("_", "-")


def reading(args: Namespace, saved_task: Task | None = None) -> ReadingOptions:
    """The keyword arguments of `open_items` and `read_examples`."""
    return {
        "task": args.task if saved_task is None else saved_task,
        "columns": columns(args),
        "remembered": None if saved_task is None else _remembered_columns(args.model),
        "slots": _slots(args) if saved_task is None else (),
        "multi_label": bool(args.multi_label),
        "labels": getattr(args, "label", None),
        "ordinal": bool(getattr(args, "ordinal", False)),
        "encoding": args.encoding,
    }


def columns(args: Namespace) -> dict[str, str]:
    return _unique("--column", args.column or [])


def _slots(args: Namespace) -> tuple[str, ...]:
    """The columns that the wording reads, unless it is a relation's."""
    named = columns_named([args.template or "", *_descriptions(args).values()])
    is_relation = args.task is None and {"head", "tail"} <= {*named}
    if not named or is_relation or args.task not in (None, "classification"):
        return ()
    if args.template is not None:
        check_template(args.template)  # "{x}" lacks the label, whether or not x is a column.
    return named


def _remembered_columns(model: str) -> dict[str, str]:
    from ufo_jax.saving import read_settings

    return dict(read_settings(model)["columns"])


def build_task(args: Namespace, kind: str) -> Task:
    for name in given(args, TASK_FLAGS):
        if kind not in TASK_FLAGS[name]:
            raise InputError(
                f"{spelled(name)} is for {' and '.join(TASK_FLAGS[name])}, but "
                f"{file_name(args)} is read as {kind}; leave it out, or choose with --task"
            )
    settings = given(args, TASK_FLAGS.keys() - {"label", "describe", "descriptions"})
    if settings.get("encoder", "").lower() == "none":
        settings["encoder"] = None
    if args.label:
        if not all(label.strip() for label in args.label):
            raise InputError("a --label is empty; give it a name")
        if len(args.label) == 1 and not (args.multi_label or args.none_label):
            raise InputError("there is one --label; repeat the flag: --label A --label B")
        settings["labels"] = args.label
    if descriptions := _descriptions(args):
        settings["descriptions"] = descriptions
    return KINDS[kind](**settings)


def lacks_labels(task: Task) -> bool:
    return isinstance(task, Classification | Relation) and task.labels is None


def zero_shot_task(args: Namespace, kind: str) -> Task:
    """The task that the flags alone give. Without --label, the described labels are its labels."""
    task = build_task(args, kind)
    if isinstance(task, Classification | Relation) and task.labels is None and task.descriptions:
        return task.with_labels(task.descriptions)
    return task


def file_name(args: Namespace) -> str:
    return "standard input" if args.file == "-" else args.file


def _descriptions(args: Namespace) -> dict[str, str]:
    if args.descriptions == "-" == args.file:
        raise InputError("FILE and --descriptions cannot both be standard input; name a file")
    if args.descriptions is not None and "described" not in args:  # A pipe can be read only once.
        args.described = read_descriptions(args.descriptions, args.encoding)
    return getattr(args, "described", {}) | _unique("--describe", args.describe or [])


def _unique(flag: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value:
            raise InputError(f"{flag} gives {name!r} twice; keep one")
    return values
