"""Extraction: the answer is a list of labelled spans of the text."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.tasks.base import ENTAILMENT, NO_LABELS_YET, NOT_ENTAILMENT, Item, Pair, Task
from ufo_jax.tasks.items import read_fields, read_text
from ufo_jax.tasks.labels import (
    Label,
    LabelIndex,
    checked_descriptions,
    declared_labels,
    is_missing,
    learn_labels,
    listing,
    match_descriptions,
)
from ufo_jax.tasks.spans import Span, Spans, check_overlaps, check_place, read_spans
from ufo_jax.tasks.wording import distinct_words

SPAN = "{span}"


@dataclasses.dataclass(frozen=True)
class Extraction(Task):
    """Items are texts. An example's label is a list of {"start", "end", "label"}.

    Offsets count the characters of the text as given, and `text[start:end]` is the span.

    Args:
        labels: without them `fit` finds them.
        descriptions: label → what such a span is ("a town or city"), or a whole claim about
            {span}. With examples they settle near ties.
    """

    kind: ClassVar[str] = "extraction"
    answer_field: ClassVar[str] = "spans"

    labels: Sequence[Label] | None = None
    descriptions: Mapping[Any, str] | None = dataclasses.field(default=None, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", declared_labels(self.labels))
        object.__setattr__(self, "descriptions", checked_descriptions(self.descriptions))
        if self.labels is not None:
            if not self.labels:
                raise InputError("no span is marked, so there is no label; mark at least one")
            _ = self.claims  # A description of an unknown label is refused now.

    @cached_property
    def claims(self) -> tuple[str, ...]:
        """A hypothesis for each label, with {span} where a candidate goes."""
        described = match_descriptions(self.descriptions, self.answers())
        return tuple(map(_claim, described, distinct_words(self.answers())))

    def text(self, item: Item) -> str:
        return read_text(read_fields(item, ("text",)), "text")

    def pairs(self, item: Item) -> list[Pair]:
        text = self.text(item)
        return [Pair(text, claim) for claim in self.claims]

    def answers(self, item: Item = None) -> Sequence[Label]:
        if self.labels is None:
            raise InputError(NO_LABELS_YET)
        return self.labels

    def term_names(self) -> tuple[str, ...]:
        return "tagger", "entailment"

    def targets(self, item: Item, label: Spans) -> list[str]:
        marked = self.classes_in(label)
        return [ENTAILMENT if answer in marked else NOT_ENTAILMENT for answer in self.answers()]

    def classes_in(self, label: Spans) -> list[Label]:
        return list(dict.fromkeys(span.label for span in read_spans(label)))

    def resolve(self, item: Item, label: Any) -> Spans:
        """The spans in order, with the task's own spelling of their labels."""
        text, spans = self.text(item), set()
        for span in read_spans(label):
            check_place(text, span)
            own = self.answers()[self._index.position(span.label)]
            spans.add(_trimmed(text, span._replace(label=own)))
        ordered = sorted(spans, key=lambda span: span[:2])
        check_overlaps(text, ordered)
        return [span._asdict() for span in ordered]

    def with_labels(self, labels: Iterable[Any]) -> Self:
        """A copy that knows the labels of the training spans."""
        return dataclasses.replace(self, labels=learn_labels(self.labels, _labels_seen(labels)))

    def with_more_labels(self, labels: Iterable[Any]) -> Self:
        """A copy that also knows any new labels of these spans."""
        unknown = [one for one in _labels_seen(labels) if self._index.find(one[1]) is None]
        if new := learn_labels(None, unknown):
            notices.warning("new to the model: %s", listing(new))
        return dataclasses.replace(self, labels=(*self.answers(), *new))

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.answers())


def _labels_seen(labels: Iterable[Any]) -> list[tuple[int, Label]]:
    seen = []
    for index, spans in enumerate(labels):
        try:
            seen += [] if is_missing(spans) else [(index, one.label) for one in read_spans(spans)]
        except InputError as error:
            raise ItemError(index, str(error)) from None
    return seen


def _claim(description: str | None, name: str) -> str:
    if description is None:
        name = name.lower() if name.istitle() else name
        description = f"{'an' if name[:1].lower() in tuple('aeiou') else 'a'} {name}"
    return description if SPAN in description else f'"{SPAN}" is {description.rstrip(".")}.'


def _trimmed(text: str, span: Span) -> Span:
    """A mouse easily takes in the space beside a word, and no answer could match such a span."""
    words = text[span.start : span.end]
    if words == words.strip():
        return span
    notices.warning("the span %s is read without the space around it", span.shown(text))
    start = span.end - len(words.lstrip())
    return span._replace(start=start, end=start + len(words.strip()))
