"""Fields: the answer is one value for each field of a document, or none."""

import dataclasses
import datetime
import decimal
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from ufo_jax.errors import InputError
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.extraction import Extraction
from ufo_jax.tasks.items import as_text, is_absent, plain
from ufo_jax.tasks.labels import Label, single_label
from ufo_jax.tasks.spans import Spans
from ufo_jax.text.values import Document, one_line

Values = dict[str, str | None]
_SHAPE = '{"company": "Roe Ltd", "total": "4.60"}'


@dataclasses.dataclass(frozen=True)
class Fields(Extraction):
    """Items are documents. An example's label maps each field's name to its value as typed.

    A field that is None, empty or left out is one that the document does not have.

    Args:
        labels: the fields' names. Without them `fit` finds them.
        descriptions: name → what such a value is, for a field that has no example.
    """

    kind: ClassVar[str] = "fields"
    answer_field: ClassVar[str] = "fields"
    nothing_marked: ClassVar[str] = f"no example names a field; give values such as {_SHAPE}"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.labels:  # They are keys in JSON.
            object.__setattr__(self, "labels", tuple(map(as_text, self.labels)))

    @property
    def names(self) -> list[str]:
        return list(map(str, self.answers()))

    def term_names(self) -> tuple[str, ...]:
        return ("field_finder",)

    def classes_in(self, label: Any) -> list[Label]:
        return [name for name, value in read_values(label).items() if value]

    def resolve(self, item: Item, label: Any) -> Any:
        """Every field, under the task's own spelling of its name."""
        self.text(item)
        values: Values = dict.fromkeys(self.names)
        for name, value in read_values(label).items():
            own = self.names[self._index.position(name)]
            if value and values[own]:
                raise InputError(f"the field {own!r} is given twice; keep one")
            values[own] = value or values[own]
        return values

    def answer_in(self, record: Mapping[str, Any]) -> Values:
        return {name: own and one_line(own["text"]) for name, own in record["fields"].items()}

    def values_in(self, item: Item, label: Any) -> list[tuple[Label, str]]:
        return [(name, value) for name, value in read_values(label).items() if value]

    def remarks(self, item: Item, label: Any) -> Iterator[str]:
        document = Document(self.text(item))
        for name, value in self.values_in(item, label):
            named = f"the {name} {reprlib.repr(value)}"
            if not (places := document.places(value)):
                yield f"{named} is not in the text, so it cannot be learnt or found; check it"
            elif document.is_misread(value):
                yield f"{named} is taken to be the text's {document.written(places[0])!r}"

    def as_spans(self, item: Item, truth: Any, record: Mapping[str, Any]) -> tuple[Spans, Spans]:
        """A true value lies where the answer does, if the text writes the two alike."""
        document, answer, true = Document(self.text(item)), self.answer_in(record), []
        found = {name: own | {"label": name} for name, own in record["fields"].items() if own}
        for name, value in self.values_in(item, truth):
            places = document.places(value)
            if answer[str(name)] in {value, *map(document.written, places)}:
                true.append(found[name])
            else:
                start, end = document.offsets(places[0]) if places else (0, 0)
                true.append({"start": start, "end": end, "label": name})
        return true, list(found.values())

    def _labels_in(self, label: Any) -> list[Label]:
        return list(read_values(label))

    def _in_order(self, labels: Sequence[Label], seen: Sequence[Label]) -> Sequence[Label]:
        """As the user's columns are."""
        return [*dict.fromkeys([*(name for name in seen if name in labels), *labels])]


def read_values(given: object) -> Values:
    """Each value as text on one line."""
    if not hasattr(given, "items"):
        raise InputError(f"the fields are {reprlib.repr(given)}; give a mapping such as {_SHAPE}")
    return {as_text(single_label(name)): _value(name, cell) for name, cell in given.items()}


def _value(name: object, cell: object) -> str | None:
    cell = plain(cell)
    if isinstance(cell, Mapping) and "text" in cell:  # As `predict` writes it
        cell = cell["text"]
    if is_absent(cell):
        return None
    if isinstance(cell, bool) or not isinstance(
        cell, str | int | float | decimal.Decimal | datetime.date
    ):
        raise InputError(
            f"the {name} is {reprlib.repr(cell)}; give one text, number or date, or use "
            "extraction for a field that has several values"
        )
    return None if (value := one_line(as_text(cell))).lower() in ("-", "n/a") else value
