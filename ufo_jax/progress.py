"""Progress bars with the time left."""

import sys

from tqdm import tqdm

_SECONDS_BETWEEN_LOG_LINES = 15.0


def progress_bar(label: str | None, total: int, done: int = 0) -> tqdm:
    """Hidden without a label. Where standard error is a log file, it is redrawn seldom."""
    pause = 0.1 if label and sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES
    return tqdm(
        desc=label, total=total, initial=done, disable=not label, mininterval=pause, smoothing=0.1
    )
