"""Progress bars with the time left."""

import contextlib
import contextvars
import sys
from collections.abc import Callable, Iterator

from tqdm import tqdm

Report = Callable[[str, int, int], None]  # A bar's label, how much is done, and the total
_SECONDS_BETWEEN_LOG_LINES = 15.0
_report: contextvars.ContextVar[Report | None] = contextvars.ContextVar("report", default=None)


def progress_bar(label: str | None, total: int, done: int = 0) -> tqdm:
    """Hidden without a label. Where standard error is a log file, it is redrawn seldom."""
    if label and (report := _report.get()):
        return _ReportedBar(label, total, done, report)
    pause = 0.1 if label and sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES
    return tqdm(
        desc=label, total=total, initial=done, disable=not label, mininterval=pause, smoothing=0.1
    )


@contextlib.contextmanager
def reporting_to(report: Report) -> Iterator[None]:
    """For a caller that draws its own bar, in place of the terminal's."""
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


class _ReportedBar(tqdm):
    def __init__(self, label: str, total: int, done: int, report: Report) -> None:
        super().__init__(total=total, initial=done, disable=True)
        self._label, self._report = label, report
        self.update(0)

    def update(self, n: int = 1) -> None:
        self.n += n
        self._report(self._label, self.n, self.total)
