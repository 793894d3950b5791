"""One copy of each base model, however many fitted models stand on it."""

import functools
import threading
import weakref
from collections import deque
from collections.abc import Callable, Hashable
from typing import TypeVar

T = TypeVar("T")
_KEPT_UNUSED = 3


def shared(load: Callable[..., T]) -> Callable[..., T]:
    """Equal arguments give the same object for as long as anything holds it.

    The latest few are held here too, so that a loop of fits loads its base once.
    """
    alive: weakref.WeakValueDictionary[Hashable, T] = weakref.WeakValueDictionary()
    latest: deque[T] = deque(maxlen=_KEPT_UNUSED)
    lock = threading.RLock()

    @functools.wraps(load)
    def once(*key: Hashable) -> T:
        with lock:
            if (found := alive.get(key)) is None:
                found = alive[key] = load(*key)
            if found not in latest:
                latest.append(found)
            return found

    return once
