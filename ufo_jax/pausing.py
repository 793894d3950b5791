"""Points in a long computation at which its caller may hold it up, or end it by raising."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_hook: contextvars.ContextVar[Callable[[], None] | None] = contextvars.ContextVar(
    "hook", default=None
)


@contextlib.contextmanager
def at_each_pause(hook: Callable[[], None]) -> Iterator[None]:
    token = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(token)


def may_pause() -> bool:
    return _hook.get() is not None


def pause() -> None:
    if hook := _hook.get():
        hook()


def in_this_context(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a pool's threads, which do not inherit their caller's hook, device or silence."""
    context = contextvars.copy_context()
    return lambda *args, **kwargs: context.copy().run(function, *args, **kwargs)
