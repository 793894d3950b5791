"""Jobs take turns on the processor, by start-time fair queueing (Goyal et al., 1996).

One step of a network uses every core, so one job runs at a time. At each `pausing.pause` the turn
goes to the model that has had the least time, and there to the lane that has had the least.
"""

import dataclasses
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import TypeVar

from ufo_jax.pausing import at_each_pause

Result = TypeVar("Result")
Account = tuple[Hashable, ...]
# A step with no pause in it, such as a compilation, then goes on beside the next job's turn.
_LONGEST_TURN = 0.5


class Dropped(BaseException):
    """Nobody waits for the job. It is no `Exception`, so that no handler on its way takes it."""


@dataclasses.dataclass(eq=False)
class Job:
    model: str
    lane: int
    dropped: bool = False
    resumed_at: float | None = None

    @property
    def accounts(self) -> tuple[Account, Account]:
        return (self.model,), (self.model, self.lane)


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running: Job | None = None
        self._waiting: list[Job] = []
        self._seconds: dict[Account, float] = defaultdict(float)
        # For each set of rival accounts, the time of the latest to run. Idling earns no credit.
        self._clocks: dict[Account, float] = defaultdict(float)

    def run(self, job: Job, work: Callable[[], Result]) -> Result:
        """Do `work` on this thread. It raises `Dropped` at the first pause after `drop`."""
        try:
            self._pause(job)
            with at_each_pause(lambda: self._pause(job)):
                return work()
        finally:
            with self._changed:
                self._end_turn(job)

    def drop(self, job: Job) -> None:
        with self._changed:
            job.dropped = True
            self._changed.notify_all()

    def _pause(self, job: Job) -> None:
        with self._changed:
            self._end_turn(job)
            for account in job.accounts:
                self._seconds[account] = max(self._seconds[account], self._clocks[account[:-1]])
            self._waiting.append(job)
            while not job.dropped and (delay := self._delay(job)) > 0:
                self._changed.wait(delay)
            self._waiting.remove(job)
            if job.dropped:
                raise Dropped
            if self._running is not job:  # Another of its threads may have begun the turn.
                self._running, job.resumed_at = job, time.monotonic()
            for account in job.accounts:
                self._clocks[account[:-1]] = self._seconds[account]

    def _delay(self, job: Job) -> float:
        """The seconds until `job` should look again, or none if the turn is its own."""
        if self._running is job:
            return 0
        if job is not min(self._waiting, key=self._time_had):
            return _LONGEST_TURN
        if self._running and self._running.resumed_at is not None:
            return self._running.resumed_at + _LONGEST_TURN - time.monotonic()
        return 0

    def _time_had(self, job: Job) -> list[float]:
        return [self._seconds[account] for account in job.accounts]

    def _end_turn(self, job: Job) -> None:
        if job.resumed_at is not None:
            for account in job.accounts:
                self._seconds[account] += min(time.monotonic() - job.resumed_at, _LONGEST_TURN)
            job.resumed_at = None
        if self._running is job:
            self._running = None
        self._changed.notify_all()
