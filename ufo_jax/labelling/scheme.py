"""Between the page's classes and marks, and a task's labels and answers."""

import dataclasses
from collections.abc import Iterable, Mapping

from ufo_jax.errors import InputError
from ufo_jax.labelling.ledger import Class, Mark, Marks
from ufo_jax.tasks import Classification, Entailment, Extraction, Task
from ufo_jax.tasks.base import Answer
from ufo_jax.tasks.labels import Label, label_key, listing
from ufo_jax.tasks.spans import read_spans

LabellingTask = Classification | Entailment | Extraction


class NotReady(InputError):
    """The classes and labels so far cannot be learnt from. The message says what is lacking."""


def takes_several(task: LabellingTask) -> bool:
    """Whether a text has any number of marks, and not exactly one."""
    return task.multi_label or isinstance(task, Extraction)


def respelt(task: LabellingTask, name: Label) -> Label:
    """In a hierarchy, "a>b" is the class "a > b"."""
    return task.respelt(name) if isinstance(task, Classification) else name


def ids_by_name(classes: Mapping[int, Class]) -> dict[str, int]:
    """By `label_key`. A present name counts before an earlier one."""
    earlier = {label_key(name): id_ for id_, own in classes.items() for name in own.aliases}
    return earlier | {label_key(own.name): id_ for id_, own in classes.items()}


def marks_of(task: LabellingTask, answer: Answer, ids: Mapping[str, int]) -> Marks:
    if isinstance(task, Extraction):
        spans = read_spans(answer)
        return frozenset(Mark(ids[label_key(name)], start, end) for start, end, name in spans)
    return frozenset(Mark(ids[label_key(name)]) for name in task.classes_in(answer))


def in_order(marks: Iterable[Mark], classes: Iterable[int]) -> list[Mark]:
    ids = list(classes)
    return sorted(marks, key=lambda mark: (mark.start, ids.index(mark.label)))


def names_of(classes: Mapping[int, Class]) -> dict[int, Label]:
    """A file's numbers stay numbers, unless a class beside them has a name."""
    mixed = len({type(own.name) for own in classes.values()}) > 1
    return {id_: str(own.name) if mixed else own.name for id_, own in classes.items()}


def answer_of(task: Task, marks: Marks, names: Mapping[int, Label]) -> Answer:
    ordered = in_order(marks, names)
    if isinstance(task, Extraction):
        return [{"start": start, "end": end, "label": names[id_]} for id_, start, end in ordered]
    return [names[mark.label] for mark in ordered] if task.multi_label else names[ordered[0].label]


def with_classes(task: LabellingTask, classes: Mapping[int, Class]) -> LabellingTask:
    names = names_of(classes)
    if len(names) < (1 if takes_several(task) else 2):
        raise NotReady(f"it needs {'a class' if takes_several(task) else 'two classes'} or more")
    if not isinstance(task, Entailment):
        described = {names[id_]: own.description for id_, own in classes.items() if own.description}
        try:
            return dataclasses.replace(
                task, labels=[*names.values()], descriptions=described or None
            )
        except InputError as error:
            raise NotReady(str(error)) from None
    positive = None if task.positive is None else ids_by_name(classes).get(label_key(task.positive))
    try:
        task = dataclasses.replace(
            task, labels=[*names.values()], positive=names.get(positive or 0)
        )
    except InputError as error:
        raise NotReady(str(error)) from None
    if set(task.answers()) != set(names.values()):
        raise NotReady(
            f"it reads these classes as {listing(task.answers())}; add, merge or rename classes so "
            "that they are the same"
        )
    return task
