"""An item's pairs, checked, and what tells one item from another."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ufo_jax.errors import InputError
from ufo_jax.tasks.base import Item, Pair, Task
from ufo_jax.tasks.classification import by_text_alone
from ufo_jax.tasks.extraction import Extraction
from ufo_jax.tasks.labels import key_of_texts

T = TypeVar("T")


class OnDemand(Sequence[T]):
    """With thousands of labels, a pair for each label of each example would fill the memory."""

    def __init__(self, size: int, make: Callable[[int], T]) -> None:
        self._indices, self._make = range(size), make

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return list(map(self._make, chosen)) if isinstance(index, slice) else self._make(chosen)


def pairs_of(task: Task, item: Item) -> Sequence[Pair]:
    if by_text_alone(task):
        text, hypotheses = task.text(item), task.hypotheses
        return OnDemand(len(hypotheses), lambda n: Pair(text, hypotheses[n]))
    pairs = list(task.pairs(item))
    for pair in pairs or [None]:  # type: ignore[list-item]
        if not isinstance(pair, Sequence) or isinstance(pair, str) or len(pair) < 2:
            raise InputError(
                f"{type(task).__name__}.pairs gave {pair!r}; return a list of one or more "
                "Pair(premise, hypothesis)"
            )
        if not (isinstance(pair[0], str) and isinstance(pair[1], str)):
            raise InputError(f"a pair holds {pair[0]!r} and {pair[1]!r}; both must be text")
    return [pair if hasattr(pair, "premise") else Pair(*pair) for pair in pairs]


def texts_of(task: Task, item: Item) -> list[str]:
    """The texts that tell an item from others."""
    if by_text_alone(task) or isinstance(task, Extraction):
        return [task.text(item)]
    return [text for pair in pairs_of(task, item) for text in pair[:2]]


def key_of(task: Task, item: Item) -> str:
    """The same for items that ask the same, apart from case and spacing."""
    return key_of_texts(texts_of(task, item))


def may_search(task: Task) -> bool:
    """Whether its pairs can be claims, whose evidence is sought in a long text."""
    return task.kind not in ("classification", "relation", "coreference", "extraction", "fields")
