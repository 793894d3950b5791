"""A model's examples as JSON, with no more of each item than the task reads."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ufo_jax.errors import InputError, without_notices
from ufo_jax.inference.records import StoredExample
from ufo_jax.tasks.base import Item, Task
from ufo_jax.tasks.pairs import texts_of
from ufo_jax.tasks.registry import is_builtin


@without_notices()
def to_json(task: Task, examples: Sequence[StoredExample]) -> bytes:
    return json.dumps(
        [one._replace(item=_stored(task, one.item))._asdict() for one in examples]
    ).encode()


def from_json(content: bytes) -> list[StoredExample]:
    return [StoredExample(**one) for one in json.loads(content)]


def _stored(task: Task, item: Item) -> Item:
    """None for an item that would not come back the same."""
    if not is_builtin(task):  # It may read anything, anywhere, so nothing is left out or changed.
        return item if _survives(item) else None

    def meaning(one: Item) -> Any:
        try:
            return texts_of(task, one), task.answers(one)
        except InputError:
            return None

    wanted = meaning(item)
    if hasattr(item, "_asdict"):
        item = item._asdict()
    elif hasattr(item, "items"):
        item = dict(item.items())
    for name in list(item) if isinstance(item, Mapping) else ():
        fewer = {key: value for key, value in item.items() if key != name}
        if meaning(fewer) == wanted:  # A data frame's other columns may be private.
            item = fewer
    try:
        copy = json.loads(json.dumps(item, default=_as_list))
    except (TypeError, ValueError):
        return None
    return copy if wanted is not None and meaning(copy) == wanted else None


def _survives(item: Item) -> bool:
    """A tuple may come back as a list."""
    try:
        return bool(json.loads(json.dumps(item)) == (list(item) if type(item) is tuple else item))
    except (TypeError, ValueError):
        return False


def _as_list(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(type(value).__name__)
