"""An item that repeats is answered once."""

import contextlib
import copy
import hashlib
import json
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from ufo_jax.errors import InputError
from ufo_jax.tasks import Extraction, Questions, Task
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.classification import by_text_alone
from ufo_jax.tasks.registry import is_builtin

T = TypeVar("T")

_GENERATION_BYTES = 4 << 20  # As JSON: 50,000 rows of a table. Two generations are kept.
_ENTRY_BYTES = 50


def once_each(
    task: Task, items: Sequence[Item], work_out: Callable[[list[Item]], Iterable[T]]
) -> list[T]:
    """A result for each item. A repeat gets a copy, so that changing one leaves the others."""
    keys = [_key(_what_is_read(task, item)) for item in items]
    distinct = dict(zip(keys, items, strict=True))
    results = dict(zip(distinct, work_out(list(distinct.values())), strict=True))
    unused = dict(results)
    return [unused.pop(key) if key in unused else copy.deepcopy(results[key]) for key in keys]


class RecentAnswers:
    """The same for a stream of chunks, in bounded memory. Answers are JSON values, and are shared.

    What it forgets depends on the stream alone, so a job that is run again asks the same questions.
    """

    def __init__(self) -> None:
        self._newer: dict[Hashable, Any] = {}
        self._older: dict[Hashable, Any] = {}
        self._size = 0

    def answers(self, items: Sequence[Item], work_out: Callable[[list[Item]], list[T]]) -> list[T]:
        if self._size > _GENERATION_BYTES:
            self._newer, self._older, self._size = {}, self._newer, 0
        keys, newer, older = list(map(_key, items)), self._newer, self._older
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in newer}
        found = {key: older[key] for key in missing if key in older}
        if unknown := {key: item for key, item in missing.items() if key not in older}:
            found.update(zip(unknown, work_out(list(unknown.values())), strict=True))
        newer.update(found)
        self._size += _ENTRY_BYTES * len(found) + len(json.dumps([*found.values()], default=str))
        return [newer[key] for key in keys]


def _what_is_read(task: Task, item: Item) -> object:
    """A data frame's rows differ in their other columns, where their texts are the same."""
    if isinstance(item, str) or not is_builtin(task):
        return item
    if by_text_alone(task) or isinstance(task, Extraction | Questions):
        with contextlib.suppress(InputError):
            return task.text(item)
    return item


def _key(item: object) -> Hashable:
    """A user's own object may print like another, so it is never taken for a repeat."""
    if not _is_plain(item):
        return object()
    return hashlib.blake2b(repr(item).encode(), digest_size=16).digest()


def _is_plain(value: object) -> bool:
    if isinstance(value, str | int | float | InputError | None):
        return True
    if type(value) is dict:
        return all(map(_is_plain, value.items()))
    return isinstance(value, list | tuple) and all(map(_is_plain, value))
