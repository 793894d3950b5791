"""The task kinds by name, and a task's settings as JSON."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from ufo_jax.errors import InputError
from ufo_jax.tasks.base import Task
from ufo_jax.tasks.choice import MultipleChoice
from ufo_jax.tasks.classification import Classification
from ufo_jax.tasks.coreference import Coreference
from ufo_jax.tasks.entailment import Entailment
from ufo_jax.tasks.extraction import Extraction
from ufo_jax.tasks.fields import Fields
from ufo_jax.tasks.paper import PaperChoice, PaperCoreference, PaperEntailment
from ufo_jax.tasks.questions import Questions
from ufo_jax.tasks.relation import Relation

KINDS: dict[str, type[Any]] = {
    task.kind: task
    for task in (
        *(Entailment, Classification, MultipleChoice, Coreference, Relation),
        *(Extraction, Fields),
    )
}
_PAPER_KINDS: dict[str, type[Any]] = {
    task.kind: task for task in (PaperEntailment, PaperChoice, PaperCoreference)
}


def is_builtin(task: Task) -> bool:
    """Whether `from_settings` can rebuild `task`. It cannot rebuild a user's subclass."""
    return type(task) in (Questions, *KINDS.values(), *_PAPER_KINDS.values())


def to_settings(task: Any) -> dict[str, Any]:
    """{"kind": …} and the task's fields, ready for JSON."""
    if not is_builtin(task):
        raise InputError(
            f"{type(task).__name__} is not a built-in task, so its settings cannot be stored; "
            "pass it again when loading, as in load(path, task=...)"
        )
    if isinstance(task, Questions):
        each = {name: to_settings(question) for name, question in task.questions.items()}
        return {"kind": task.kind, "questions": each}
    settings = {"kind": task.kind, **dataclasses.asdict(task)}
    if settings.get("labels") is not None:
        settings["labels"] = list(settings["labels"])
    if type(task) in _PAPER_KINDS.values():
        settings["paper"] = True
    return settings


def from_settings(settings: Mapping[str, Any]) -> Task:
    """The task that `to_settings` described."""
    fields = dict(settings)
    kinds = _PAPER_KINDS if fields.pop("paper", False) else KINDS
    kind = fields.pop("kind", None)
    if kind == Questions.kind:
        return Questions({name: from_settings(own) for name, own in fields["questions"].items()})
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError(f"the task kind {kind!r} is unknown; use one of {', '.join(kinds)}")
    unknown = sorted(fields.keys() - {field.name for field in dataclasses.fields(kinds[kind])})
    if unknown:
        raise InputError(
            f"the {kind} task has no setting {', '.join(unknown)}; remove it, or upgrade ufo-jax"
        )
    return kinds[kind](**fields)
