"""A benchmark's items with their labels."""

from collections.abc import Iterable, Mapping
from typing import Generic, NamedTuple, TypeVar

Item = TypeVar("Item", bound=Iterable[object])


class Split(NamedTuple, Generic[Item]):
    """`items` are in the shape that their task takes; `labels[i]` answers `items[i]`."""

    items: list[Item]
    labels: list[str]

    def take(self, indices: Iterable[int]) -> "Split[Item]":
        chosen = list(indices)
        return Split([self.items[i] for i in chosen], [self.labels[i] for i in chosen])


def in_canonical_order(examples: Iterable[tuple[Item, str]]) -> Split[Item]:
    """Sorts by content, so that a seed picks the same examples wherever the rows came from."""
    ordered = sorted(examples, key=_content)
    return Split([item for item, _ in ordered], [label for _, label in ordered])


def _content(example: tuple[Iterable[object], str]) -> tuple[object, ...]:
    item, label = example
    return (*(item.values() if isinstance(item, Mapping) else item), label)
