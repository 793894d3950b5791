"""What a person can do to the labels. Each function checks a request, and gives its `Change`."""

import secrets
from collections.abc import Iterable, Mapping

from ufo_jax.errors import InputError, notices
from ufo_jax.evaluation.display import UNPRINTABLE
from ufo_jax.labelling.ledger import Change, Class, Conflict, Entry, Labels, Marks, Source
from ufo_jax.labelling.pool import Pool
from ufo_jax.labelling.scheme import LabellingTask, ids_by_name, marks_of, respelt, takes_several
from ufo_jax.tasks import Classification, Extraction
from ufo_jax.tasks.base import Answer, Item
from ufo_jax.tasks.labels import MAX_LABELS, Label, is_missing, label_key
from ufo_jax.tasks.spans import Span, check_overlaps, check_place
from ufo_jax.tasks.templates import columns_named
from ufo_jax.text.words import covering, cuts_word, words_of

LONGEST_NAME, LONGEST_DESCRIPTION = 80, 500


def label(
    labels: Labels,
    task: LabellingTask,
    pool: Pool,
    given: Mapping[str, Marks | None],
    source: Source,
    seen: int,
) -> Change:
    """`seen` is the revision at which the page fetched these texts."""
    entries = {}
    for key, marks in given.items():
        old = labels.entries.get(key)
        if not old and key not in pool.items:
            raise Conflict("that text is no longer in the file")
        if old and old.revision > seen and old.marks not in (None, marks):
            raise Conflict("that text was labelled in another tab, and keeps that label")
        item = old.item if old else pool.items[key]
        if marks is not None:
            _check_marks(labels, task, item, marks)
        # A text that was labelled without a suggestion stays out of review, also once corrected.
        entries[key] = Entry(item, marks, "random" if old and old.source == "random" else source)
    return Change(_summary(labels, list(given.values())), entries)


def _summary(labels: Labels, given: list[Marks | None]) -> str:
    texts = "a text" if len(given) == 1 else f"{len(given)} texts"
    if given[0] is None:
        return f"Skipped {texts}"
    ids = {mark.label for marks in given for mark in marks or ()}
    names = ", ".join(str(own.name) for id_, own in labels.classes.items() if id_ in ids)
    return f"Labelled {texts}: {names or 'none'}"


def _check_marks(labels: Labels, task: LabellingTask, item: Item, marks: Marks) -> None:
    for mark in marks:
        _known(labels, mark.label)
    if len(marks) != 1 and not takes_several(task):
        raise InputError("a text has exactly one class here; choose one, or skip the text")
    if not isinstance(task, Extraction):
        if any(mark.start or mark.end for mark in marks):
            raise InputError("a class is given to the whole text here, and not to a span")
        return
    spans, words = sorted(Span(start, end, id_) for id_, start, end in marks), words_of(item)
    for span in spans:
        check_place(item, span)
        first, stop = covering(words, span.start, span.end)
        if first == stop or cuts_word(words, span.start, span.end):
            raise InputError(f"the span {span.shown(item)} is not made of whole words")
    check_overlaps(item, spans)


def save_class(
    labels: Labels, task: LabellingTask, id_: int | None, name: str, description: str
) -> Change:
    """Add a class or, with its id, rename or describe one."""
    name, description = str(respelt(task, " ".join(name.split()))), " ".join(description.split())
    old = None if id_ is None else _known(labels, id_)
    keeps_name = old is not None and str(old.name) == name
    if not keeps_name:
        _check_name(name, (own for other, own in labels.classes.items() if other != id_))
    if UNPRINTABLE.search(description if keeps_name else name + description):
        raise InputError("the name or the description has a control character; type it again")
    if len(description) > LONGEST_DESCRIPTION:
        raise InputError(f"a description has at most {LONGEST_DESCRIPTION} characters; shorten it")
    if isinstance(task, Classification) and {*columns_named([description])} - {*task.columns}:
        raise InputError("a word in braces would name a column; leave the braces out")
    if old is None or id_ is None:
        added = {_new_id(): Class(name, description)}
        return Change(f"Added the class {name}", classes={**labels.classes, **added})
    new = old._replace(description=description)
    if not keeps_name:
        new = new._replace(name=name, aliases=[*old.aliases, old.name])
    summary = f"Described {name}" if keeps_name else f"Renamed {old.name} to {name}"
    return Change(summary, classes={**labels.classes, id_: new})


def _check_name(name: str, others: Iterable[Class]) -> None:
    taken = [label_key(own.name) for own in others]
    if is_missing(name):
        raise InputError("give the class a name; - and -1 would be read as no label")
    if len(name) > LONGEST_NAME:
        raise InputError(f"a name has at most {LONGEST_NAME} characters; shorten it")
    if label_key(name) in taken:
        raise InputError(f"there is a class {name} already; choose another name, or merge the two")
    if len(taken) >= MAX_LABELS:
        raise InputError(f"there can be {MAX_LABELS:,} classes at most; merge or delete some")


def merge_class(labels: Labels, id_: int, into: int) -> Change:
    gone, kept = _known(labels, id_), _known(labels, into)
    if id_ == into:
        raise InputError("choose another class to merge it into")
    classes = {other: own for other, own in labels.classes.items() if other != id_}
    classes[into] = kept._replace(aliases=[*kept.aliases, gone.name, *gone.aliases])
    entries = {
        key: labels.entries[key]._replace(
            marks=frozenset(m._replace(label=into) if m.label == id_ else m for m in marks)
        )
        for key, marks in _marked_with(labels, id_).items()
    }
    return Change(f"Merged {gone.name} into {kept.name}", entries, classes)


def delete_class(labels: Labels, task: LabellingTask, id_: int) -> Change:
    """Where a text has exactly one class, its texts become unlabelled."""
    gone, entries = _known(labels, id_), dict[str, Entry | None]()
    for key, marks in _marked_with(labels, id_).items():
        left = frozenset(mark for mark in marks if mark.label != id_)
        entries[key] = labels.entries[key]._replace(marks=left) if takes_several(task) else None
    classes = {other: own for other, own in labels.classes.items() if other != id_}
    return Change(f"Deleted the class {gone.name}", entries, classes)


def take_in(
    labels: Labels,
    task: LabellingTask,
    declared: Mapping[Label, str],
    given: Mapping[str, tuple[Item, Answer]],
) -> Change | None:
    """The command's classes with their descriptions, and the file's labels that are new.

    A label that was given in the page counts before the file's.
    """
    new = {key: pair for key, pair in given.items() if labels.imported.get(key) != repr(pair[1])}
    classes, ids = dict(labels.classes), ids_by_name(labels.classes)
    used = {name for _, answer in new.values() for name in task.classes_in(answer)}
    for name in [*declared, *(name for name in task.labels or sorted(used) if name in used)]:
        id_ = ids.setdefault(label_key(name), _new_id())
        own = classes.get(id_, Class(name))
        classes[id_] = own._replace(description=own.description or declared.get(name, ""))
    entries, overruled = {}, 0
    for key, (item, answer) in new.items():
        old, marks = labels.entries.get(key), marks_of(task, answer, ids)
        if old and old.marks is not None and old.source != "file":
            overruled += old.marks != marks
        else:
            entries[key] = Entry(item, marks, "file")
    if overruled:
        notices.warning("%d text(s) keep their label from the page, not the file's", overruled)
    imported = {key: repr(answer) for key, (_, answer) in new.items()}
    return Change("", entries, classes, imported) if new or classes != labels.classes else None


def _known(labels: Labels, id_: int) -> Class:
    if id_ not in labels.classes:
        raise Conflict("that class has been merged or deleted; choose another")
    return labels.classes[id_]


def _marked_with(labels: Labels, id_: int) -> dict[str, Marks]:
    marked = labels.marked().items()
    return {key: marks for key, marks in marked if any(mark.label == id_ for mark in marks)}


def _new_id() -> int:
    """Random, so that a stale tab cannot name a new class by the id of one that was undone."""
    return 1 + secrets.randbits(48)
