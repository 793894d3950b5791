"""A model that can be handed on without its texts."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from ufo_jax.errors import InputError, about, without_notices
from ufo_jax.inference.familiarity import Familiarity
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import StoredExample
from ufo_jax.store.questions import Model, QuestionModels, examples_for
from ufo_jax.tasks import Extraction, Questions, Task
from ufo_jax.tasks.items import excerpt
from ufo_jax.tasks.labels import Label, key_of_texts, listing
from ufo_jax.tasks.pairs import key_of
from ufo_jax.tasks.questions import has_classes

SAVE_THEM = "save them too, without --no-examples (examples=False)"


def without_examples(model: Model, keep_them: str) -> Model:
    """Nor the unlabelled texts' vectors, from which much of a text can be recovered.

    `keep_them` tells the user how to keep the examples, should they be impossible to hide.
    """
    if isinstance(model, FittedModel):
        return _without_examples(model, keep_them)
    hidden = {}
    for name, own in model.models.items():
        with about(name):
            hidden[name] = _without_examples(own, keep_them)
    _refuse_joint_exposure(model.task, model.examples, keep_them)
    return QuestionModels(hidden)


def _without_examples(model: FittedModel, keep_them: str) -> FittedModel:
    refuse_exposure(model.task, model.examples, keep_them, model.familiarity)
    review = model.review and model.review._replace(doubtful=[])  # An answer may be a text.
    return dataclasses.replace(model, examples=(), unlabelled=None, review=review)


def refuse_exposure(
    task: Task,
    examples: Sequence[StoredExample],
    keep_them: str,
    familiarity: Familiarity | None = None,
) -> None:
    if isinstance(task, Questions):
        for name, question in task.questions.items():
            with about(name):
                refuse_exposure(question, examples_for(name, examples), keep_them)
        _refuse_joint_exposure(task, examples, keep_them)
    elif exposed := _exposed(task, examples, familiarity):
        raise InputError(
            f"{exposed}, so the model holds that text's own vector, by which anyone could confirm "
            f"a guess at it; give each label two different examples or more, or {keep_them}"
        )


@without_notices()
def _refuse_joint_exposure(
    task: Questions, examples: Sequence[StoredExample], keep_them: str
) -> None:
    """Questions share their vectors, so one's sum less another's may be a single text."""
    groups: dict[str, set[str]] = {}
    texts = {}
    for name, question in task.questions.items():
        for row in examples_for(name, examples) if has_classes(question) else ():
            texts[key := key_of(question, row.item)] = task.text(row.item)
            own = (repr((name, label)) for label in question.classes_in(row.label))
            groups.setdefault(key, set()).update([name, *own])
    if alone := _alone(groups):
        raise InputError(
            f"the questions' labels together single out the example {excerpt(texts[alone[0]])!r}, "
            "so the model holds that text's own vector, by which anyone could confirm a guess at "
            f"it; give it an answer to every question, add another with its answers, or {keep_them}"
        )


def _alone(groups: Mapping[str, set[str]]) -> list[str]:
    """The texts whose vector is some combination of the sums of their `groups`."""
    if not (names := sorted(set[str]().union(*groups.values()))):
        return []
    membership = np.array([[name in own for name in names] for own in groups.values()], float)
    basis, sizes, _ = np.linalg.svd(membership, full_matrices=False)
    leverage = (basis[:, sizes > 1e-6] ** 2).sum(1)
    return [text for text, share in zip(groups, leverage, strict=True) if share > 1 - 1e-6]


@without_notices()
def _exposed(
    task: Task, examples: Sequence[StoredExample], familiarity: Familiarity | None
) -> str | None:
    """The arrays are made of each label's sum of vectors, and of the sum of all.

    A text is exposed if those sums can be combined to leave its vector alone.
    """
    classes = task.fixed_answers()
    if not examples:
        sizes = familiarity.sizes if familiarity and not task.multi_label else ()
        lone = [label for label, size in zip(classes or (), sizes, strict=False) if size == 1]
        return f"there is one example of {listing(lone)}" if lone else None
    if isinstance(task, Extraction):
        return _lone_spans(task, examples)
    texts: dict[str, set[str]] = {}
    for one in examples:
        key = key_of_texts(one[:2]) if one.item is None else key_of(task, one.item)
        labels = (one.label if task.multi_label else [one.label]) if classes else []
        texts.setdefault(key, set()).update(map(str, labels))
    alone = [texts[key] for key in _alone({key: own | {""} for key, own in texts.items()})]
    if not alone:
        return None
    if labels := sorted(set().union(*alone)):
        return f"one example stands alone under {listing(labels)}"
    return "one example stands alone" + " with no label" * bool(classes)


def _lone_spans(task: Extraction, examples: Sequence[StoredExample]) -> str | None:
    """A label's weights are mostly a sum over its spans, so one span alone would show."""
    values: dict[Label, set[str]] = {}
    for one in examples:
        for label, value in task.values_in(one.item, one.label):
            values.setdefault(label, set()).add(key_of_texts([value]))
    lone = [label for label, own in values.items() if len(own) == 1]
    return f"one span stands alone under {listing(lone)}" if lone else None
