"""What `predict` says of the items that it cannot answer."""

from collections.abc import Sequence

from ufo_jax.errors import InputError, notices
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.items import is_absent


def report_unusable(items: Sequence[Item], faults: Sequence[str | None]) -> None:
    """If all have a fault, the wrong thing was passed. One empty text is only an empty row."""
    if faults and all(faults) and not (len(items) == 1 and is_absent(items[0])):
        raise InputError(f"no item can be answered; item 1 of {len(items)}: {faults[0]}")
    for number, fault in enumerate(faults, 1):
        if fault:
            notices.warning("item %d has no answer: %s", number, fault)
