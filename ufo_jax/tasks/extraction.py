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
    sorted_labels,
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
            {span}. They find a label that has no example, and otherwise settle near ties.
    """

    kind: ClassVar[str] = "extraction"
    answer_field: ClassVar[str] = "spans"
    nothing_marked: ClassVar[str] = "no span is marked, so there is no label; mark at least one"

    labels: Sequence[Label] | None = None
    descriptions: Mapping[Any, str] | None = dataclasses.field(default=None, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", declared_labels(self.labels))
        object.__setattr__(self, "descriptions", checked_descriptions(self.descriptions))
        if self.labels is not None:
            if not self.labels:
                raise InputError(self.nothing_marked)
            _ = self.claims  # A description of an unknown label is refused now.

    @cached_property
    def wordings(self) -> list[tuple[str, str]]:
        """Each label's name in words, and its description if it has one."""
        described = match_descriptions(self.descriptions, self.answers())
        return list(zip(distinct_words(self.answers()), (d or "" for d in described), strict=True))

    @cached_property
    def claims(self) -> tuple[str, ...]:
        """A hypothesis for each label, with {span} where a candidate goes."""
        return tuple(_claim(*wording) for wording in self.wordings)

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

    def values_in(self, item: Item, label: Any) -> list[tuple[Label, str]]:
        """Each marked part of the text, after its label."""
        return [(own, self.text(item)[start:end]) for start, end, own in read_spans(label)]

    def as_spans(self, item: Item, truth: Any, record: Mapping[str, Any]) -> tuple[Spans, Spans]:
        """The true spans and those of an answer's record, by which it is scored."""
        return truth, record["spans"]

    def without_examples(self, label: Label) -> str:
        is_described = self.wordings[self._index.position(label)][1]
        return "only the description counts" if is_described else "it will not be found"

    def with_labels(self, labels: Iterable[Any]) -> Self:
        """A copy that knows the labels of the examples, and those that are only described."""
        seen = self._labels_seen(labels)
        known: Sequence[Label] = learn_labels(self.labels, seen)
        if self.labels is None:
            index = LabelIndex(known)
            described = [name for name in self.descriptions or () if index.find(name) is None]
            known = self._in_order([*known, *described], [label for _, label in seen])
        return dataclasses.replace(self, labels=known)

    def with_more_labels(self, labels: Iterable[Any]) -> Self:
        """A copy that also knows any new labels of these examples."""
        unknown = [seen for seen in self._labels_seen(labels) if self._index.find(seen[1]) is None]
        if new := learn_labels(None, unknown):
            notices.warning("new to the model: %s", listing(new))
        return dataclasses.replace(self, labels=(*self.answers(), *new))

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.answers())

    def _labels_in(self, label: Any) -> list[Label]:
        return [span.label for span in read_spans(label)]

    def _in_order(self, labels: Sequence[Label], seen: Sequence[Label]) -> Sequence[Label]:
        return sorted_labels(labels)

    def _labels_seen(self, labels: Iterable[Any]) -> list[tuple[int, Label]]:
        seen = []
        for index, label in enumerate(labels):
            try:
                seen += [] if is_missing(label) else [(index, n) for n in self._labels_in(label)]
            except InputError as error:
                raise ItemError(index, str(error)) from None
        return seen


def _claim(name: str, description: str) -> str:
    if not description:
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
