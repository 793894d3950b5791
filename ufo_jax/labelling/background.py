"""Threads behind the page. Reading ahead gives way to whatever a person is waiting for."""

import contextlib
import dataclasses
import threading
import time
from collections.abc import Callable, Iterator

from ufo_jax.errors import InputError
from ufo_jax.pausing import at_each_pause

# A thread may pause while it holds a lock that the urgent one needs, so it never waits for ever.
_LONGEST_PAUSE = 0.5


class Stopped(BaseException):
    """It is no `Exception`, so that no handler on its way takes it."""


class Background:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._urgent, self._wakes, self._stopping = 0, 0, False
        self._threads: list[threading.Thread] = []

    def start(self, work: Callable[[], None], check: Callable[[], None] = lambda: None) -> None:
        """`check` is called at each pause of `work`, and may hold it or raise `Stopped`."""

        def hook() -> None:
            if self._stopping:
                raise Stopped
            check()

        def run() -> None:
            with contextlib.suppress(Stopped), at_each_pause(hook):
                work()

        self._threads.append(threading.Thread(target=run, daemon=True))
        self._threads[-1].start()

    def repeat(self, step: Callable[[], bool], *, urgent: bool) -> None:
        """Call `step` until it has nothing to do, and then again after each `wake`."""

        def loop() -> None:
            while not self._stopping:
                wakes = self._wakes
                with self.urgent() if urgent else contextlib.nullcontext():
                    while not self._stopping and step():
                        self.wake()
                self._sleep(wakes)

        self.start(loop, (lambda: None) if urgent else self._give_way)

    def wake(self) -> None:
        with self._changed:
            self._wakes += 1
            self._changed.notify_all()

    @contextlib.contextmanager
    def urgent(self) -> Iterator[None]:
        with self._changed:
            self._urgent += 1
        try:
            yield
        finally:
            with self._changed:
                self._urgent -= 1
                self._changed.notify_all()

    def stop(self, seconds: float) -> bool:
        """Whether every thread has ended. One that is downloading or compiling has no pause."""
        self._stopping = True
        self.wake()
        for thread in self._threads:
            thread.join(seconds / len(self._threads))
        return not any(thread.is_alive() for thread in self._threads)

    def _sleep(self, wakes: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._wakes != wakes or self._stopping)

    def _give_way(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._urgent or self._stopping, _LONGEST_PAUSE)


@dataclasses.dataclass
class Job:
    """Long work whose progress the page shows, and which a person may stop."""

    name: str
    subject: str = ""  # The question that it is at
    stage: str = "opening the model"
    done: int = 0
    total: int = 0
    since: float = dataclasses.field(default_factory=time.monotonic)
    running: bool = True
    cancelled: bool = False
    error: str = ""

    def start(self, background: Background, work: Callable[["Job"], None]) -> None:
        def check() -> None:
            if self.cancelled:
                raise Stopped

        def run() -> None:
            try:
                with background.urgent():
                    work(self)
            except Exception as error:
                self.error = message_of(error)
            finally:
                self.running = False

        background.start(run, check)

    def report(self, stage: str, done: int, total: int) -> None:
        if stage != self.stage or done < self.done:
            self.since = time.monotonic()
        self.stage, self.done, self.total = stage, done, total

    @property
    def seconds_left(self) -> float | None:
        """Of this stage."""
        return (time.monotonic() - self.since) * (self.total / self.done - 1) if self.done else None


def message_of(error: Exception) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    return f"the model failed with {type(error).__name__}: {error}"
