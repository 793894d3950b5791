"""The texts to label, in a random order that depends on nothing but the texts."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator

from ufo_jax.evaluation.display import item_fields
from ufo_jax.labelling.ledger import Labels
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.labels import key_of_texts


def texts_in(item: Item) -> list[str]:
    return [str(value) for value in item_fields(item).values()]


def item_key(item: Item, kind: str) -> str:
    """Copies of a text share a label. A span's offsets fit only an exact copy."""
    return _digest(item if kind == "extraction" else key_of_texts(texts_in(item)))


class Pool:
    """The random sample is the start of `order`, as far as it has been labelled or skipped.

    A text that was labelled in another way counts when its turn comes. Drawing only from the
    unlabelled texts would be biased, since the model asks for the hard ones.

    Attributes:
        order: each row's key, shuffled. A repeated text has a place for each of its rows.
        keys: each key once, in the same order.
        rows: the number of each text's first row.
    """

    def __init__(self, rows: Iterable[tuple[int, Item]], kind: str) -> None:
        self.items: dict[str, Item] = {}
        self.rows: dict[str, int] = {}
        self.copies: Counter[str] = Counter()
        places = []
        for number, item in rows:
            key = item_key(item, kind)
            self.items.setdefault(key, item)
            self.rows.setdefault(key, number)
            self.copies[key] += 1
            places.append((_digest(f"{key} {self.copies[key]}"), key))
        self.order = [key for _, key in sorted(places)]
        self.keys = list(dict.fromkeys(self.order))

    def text(self, key: str) -> str:
        return "\n".join(texts_in(self.items[key])).strip()

    def sample(self, labels: Labels) -> list[str]:
        """The keys of the sampled rows that have a label."""
        return [key for key in self._drawn(labels) if labels.entries[key].marks is not None]

    def next_to_draw(self, labels: Labels) -> str | None:
        return next((key for key in self.keys if key not in labels.entries), None)

    def _drawn(self, labels: Labels) -> Iterator[str]:
        for key in self.order:
            if key not in labels.entries:
                return
            yield key


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()
