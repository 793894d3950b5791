"""A benchmark's items with their labels."""

from collections.abc import Iterable
from typing import Any, NamedTuple


class Split(NamedTuple):
    """`items` are in the shape that their task takes; `labels[i]` answers `items[i]`."""

    items: list[Any]
    labels: list[str]

    def take(self, indices: Iterable[int]) -> "Split":
        chosen = list(indices)
        return Split([self.items[i] for i in chosen], [self.labels[i] for i in chosen])


def in_canonical_order(examples: Iterable[tuple[Any, str]]) -> Split:
    """Sorts by content, so that a seed picks the same examples wherever the rows came from."""
    ordered = sorted(examples, key=_content)
    return Split([item for item, _ in ordered], [label for _, label in ordered])


def _content(example: tuple[Any, str]) -> tuple[Any, ...]:
    item, label = example
    return (*(item.values() if isinstance(item, dict) else item), label)
