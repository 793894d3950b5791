"""Users' items and labels → the examples that a fit uses."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.tasks.base import Answer, Item, Task, check_task
from ufo_jax.tasks.classification import by_text_alone
from ufo_jax.tasks.items import is_absent
from ufo_jax.tasks.labels import (
    is_label_set,
    is_minus_one,
    is_missing,
    label_key,
    listing,
    minus_one_is_label,
)
from ufo_jax.tasks.pairs import key_of
from ufo_jax.tasks.questions import UNASKED

MOST_UNLABELLED = 3000


class LabelledItems(NamedTuple):
    """`places` are the examples' indices in what the user gave."""

    items: Sequence[Item]
    labels: Sequence[Answer]
    places: Sequence[int]

    def take(self, indices: Iterable[int]) -> "LabelledItems":
        chosen = list(indices)
        return LabelledItems(*([field[index] for index in chosen] for field in self))


def as_rows(values: Any, what: str = "items") -> list[Any]:
    """A list, an array, a series or a data frame → a list with one entry a row."""
    if hasattr(values, "to_pylist"):  # Arrow's own entries are wrappers, not Python's values.
        is_one_column = getattr(values, "num_columns", None) == 1
        return list((values.column(0) if is_one_column else values).to_pylist())
    if hasattr(values, "columns") and hasattr(values, "to_dict"):
        if len(values.columns) == 1:
            return list(values[values.columns[0]])
        if what == "items":
            return values.to_dicts() if hasattr(values, "to_dicts") else values.to_dict("records")
    elif isinstance(values, np.ndarray) and values.ndim == 2 and values.shape[1] == 1:
        return values[:, 0].tolist()
    elif isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | set):
        return list(values)
    raise InputError(
        f"{what} is a {type(values).__name__}; give a list with one entry for each example, "
        "even if there is only one"
    )


def label_rows(task: Task, labels: Any) -> list[Any]:
    """Where a label is a mapping, a data frame has a column for each of its keys."""
    if not (task.labels_by_name and hasattr(labels, "columns")):
        return as_rows(labels, "labels")
    rows, names = as_rows(labels), list(getattr(labels, "column_names", labels.columns))
    if len(names) == 1:
        rows = [row if isinstance(row, Mapping) else {names[0]: row} for row in rows]
    return [None if all(map(is_absent, row.values())) else row for row in rows]


def _is_labelled(task: Task, item: Item, label: Any) -> bool:
    """A label of "-1" or "-" counts as missing, unless it is among the item's answers."""
    if not is_missing(label):
        return True
    try:
        return not is_absent(label) and label_key(label) in map(label_key, task.answers(item))
    except Exception:  # An unlabelled row is skipped, however faulty its item.
        return False


def labelled(
    task: Task, items: Any, labels: Any, weights: np.ndarray | None = None
) -> LabelledItems:
    """The rows that have a label and a weight above 0. A notice counts the unlabelled."""
    items, labels = as_rows(items), label_rows(task, labels)
    if len(items) != len(labels):
        raise InputError(
            f"there are {len(items)} items and {len(labels)} labels; give one label for each item"
        )
    has_classes = hasattr(task, "labels") and not task.multi_label
    known, ordinal = getattr(task, "labels", None), getattr(task, "ordinal", False)
    signed = has_classes and minus_one_is_label(labels, known, ordinal)
    kept = [
        index
        for index, label in enumerate(labels)
        if (signed and is_minus_one(label)) or _is_labelled(task, items[index], label)
    ]
    if not kept:
        raise InputError("there is no labelled example; give at least one")
    if skipped := len(items) - len(kept) - sum(label is UNASKED for label in labels):
        cause = "; -1 counts as none, unless it is among labels=[...]"
        notices.warning(
            "skipped %d of %d examples: no label%s",
            *(skipped, len(items)),
            cause if has_classes and not signed and any(map(is_minus_one, labels)) else "",
        )
    if weights is not None and not (kept := [index for index in kept if weights[index]]):
        raise InputError("every sample_weight is zero; give at least one example a weight")
    return LabelledItems(items, labels, range(len(items))).take(kept)


def prepare(
    task: Task, items: Any, labels: Any, weights: np.ndarray | None = None
) -> tuple[Task, LabelledItems]:
    """The task with its labels, and the examples with each label resolved to an answer."""
    given = labelled(task, items, labels, weights)
    try:
        task = check_task(task.with_labels(given.labels))
    except ItemError as error:
        raise ItemError(given.places[error.index], error.reason) from None
    answers: list[Any] = []
    usable = []
    for index, (item, label, place) in enumerate(zip(*given, strict=True)):
        if _is_blank(item):
            notices.warning("skipped example %d: it is empty", place + 1)
            answers.append(None)
            continue
        try:
            # Any text can be classified, and a pair for each of thousands of labels is slow.
            (task.text if by_text_alone(task) else task.pairs)(item)
            answers.append(task.resolve(item, label))
        except InputError as error:
            raise ItemError(place, str(error)) from None
        usable.append(index)
    if not usable:
        raise InputError("every example is empty; give at least one with a text")
    return task, given._replace(labels=answers).take(usable)


def _is_blank(item: Item) -> bool:
    if isinstance(item, Mapping) and len(item) == 1:
        return _is_blank(next(iter(item.values())))
    if isinstance(item, float):
        return bool(np.isnan(item))
    return item is None or (isinstance(item, str) and not item.strip())


def label_members(label: Any) -> list[Any]:
    return list(label) if is_label_set(label) else [label]


def report_contradictions(task: Task, examples: LabelledItems) -> None:
    """Name the examples that ask the same, but differ in label."""
    first: dict[str, tuple[Answer, int]] = {}
    clashes = []
    for item, label, place in zip(*examples, strict=True):
        earlier, at = first.setdefault(key_of(task, item), (label, place))
        if not same_answer(task, earlier, label):
            clashes.append((at + 1, place + 1, earlier, label))
    if clashes:
        more = f" ({len(clashes) - 1} more do so too)" if len(clashes) > 1 else ""
        notices.warning(
            "examples %d and %d have the same text, and the labels differ: %r, %r; keep one%s",
            *(*clashes[0], more),
        )


def report_remarks(task: Task, examples: LabelledItems) -> None:
    """Those of a model's own examples, whose places are below 0, were given when they were new."""
    for item, label, place in zip(*examples, strict=True):
        for remark in task.remarks(item, label) if place >= 0 else ():
            notices.warning("example %d: %s", place + 1, remark)


def same_answer(task: Task, one: Answer, other: Answer) -> bool:
    """Several labels are the same in any order. None, for no answer, equals no set of them."""
    if task.multi_label:
        return set(label_members(one)) == set(label_members(other))
    return bool(one == other)


def choose(task: Task, examples: LabelledItems, k: int | None, seed: int) -> LabelledItems:
    """All, or `k` of each class, or `k` in all where there are none. It says what is short."""
    if k is not None and (not isinstance(k, int | np.integer) or (k < 1 and k != -1)):
        raise InputError(f"k is {k!r}; give 1 or more, or -1 for every example")
    classes, total = task.fixed_answers(), len(examples.items)
    groups = [(classes and task.classes_in(label)) or [None] for label in examples.labels]
    taken: Counter[Any] = Counter()
    chosen = []
    for index in np.random.default_rng(seed).permutation(total).tolist():
        if k is None or k == -1 or any(taken[group] < k for group in groups[index]):
            taken.update(groups[index])
            chosen.append(index)
    if len(chosen) < total:
        each = "" if classes is None else f", up to {k} for each label"
        notices.warning(
            "using %d of %d examples, drawn at random%s (k sets how many)", len(chosen), total, each
        )
    if classes is None and k and total < k:
        notices.warning("k is %d, but there are only %d examples; using them all", k, total)
    absent = {label: task.without_examples(label) for label in classes or () if not taken[label]}
    for effect in dict.fromkeys(absent.values()):
        named = listing(label for label in absent if absent[label] == effect)
        notices.warning("there is no example of %s, so %s", named, effect)
    if short := [label for label in classes or () if 0 < taken[label] < (k or 0)]:
        notices.warning("k is %d, but there are fewer examples of %s", k, listing(short))
    return examples.take(sorted(chosen))


def unlabelled_items(task: Task, items: Any, examples: LabelledItems, seed: int) -> list[Item]:
    """Each usable text once, unless it is an example."""
    seen = {key_of(task, item) for item in examples.items}
    kept, unusable, items = [], 0, as_rows(items)
    for index, item in enumerate(items):
        try:
            key = None if _is_blank(item) else key_of(task, item)
        except InputError as error:
            raise InputError(f"unlabelled item {index + 1}: {error}") from None
        unusable += key is None
        if key is not None and key not in seen:
            seen.add(key)
            kept.append(item)
    if unusable:
        notices.warning("skipped %d of %d unlabelled texts: empty", unusable, len(items))
    if not kept:
        notices.warning("no unlabelled text is new, so the examples alone are used")
    if len(kept) > MOST_UNLABELLED:
        notices.warning(
            "using %d of %d unlabelled texts, drawn at random", MOST_UNLABELLED, len(kept)
        )
        kept = [kept[n] for n in np.random.default_rng(seed).permutation(len(kept))]
    return kept[:MOST_UNLABELLED]
