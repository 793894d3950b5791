"""A text's marked spans, checked against the text, and how far two sets of them agree."""

import itertools
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.tasks.items import is_list, plain
from ufo_jax.tasks.labels import Label, single_label

Spans = list[dict[str, Any]]  # Each has "start", "end" and "label".
_SHAPE = '{"start": 8, "end": 12, "label": "number"}'


class Span(NamedTuple):
    start: int
    end: int
    label: Label

    def shown(self, text: str) -> str:
        return f"{reprlib.repr(text[self.start : self.end])} ({self.start} to {self.end})"


def read_spans(given: object) -> list[Span]:
    """From a list of mappings, or of (start, end, label)."""
    if not is_list(given):
        raise InputError(
            f"the spans are {reprlib.repr(given)}; give a list such as [{_SHAPE}], or [] for none"
        )
    return [_read_span(one) for one in given]


def _read_span(given: object) -> Span:
    parts = [given.get(name) for name in Span._fields] if isinstance(given, Mapping) else given
    if is_list(parts) and len(parts) == 3:
        start, end, label = map(plain, parts)
        if type(start) is int and type(end) is int and label is not None:
            return Span(start, end, single_label(label))
    raise InputError(f"{reprlib.repr(given)} is not a span; write it as {_SHAPE}")


def check_place(text: str, span: Span) -> None:
    if not 0 <= span.start < span.end <= len(text):
        raise InputError(
            f"the span from {span.start} to {span.end} is not within the text, which has "
            f"{len(text)} characters; count characters from 0, and end a span after its last"
        )
    if text[span.start : span.end].isspace():
        raise InputError(f"the span {span.shown(text)} holds only space; mend its offsets")


def check_overlaps(text: str, spans: Sequence[Span]) -> None:
    """`spans` are in the order of the text."""
    for one, other in itertools.pairwise(spans):
        if other.start < one.end:
            raise InputError(
                f"the spans {one.shown(text)} and {other.shown(text)} overlap, and a word can have "
                "one label only; keep one, or fit a model for each label"
            )


def span_marks(truths: Sequence[Spans], answers: Sequence[Spans]) -> np.ndarray:
    """[N, 2], each text's points earned and possible. The ratio of their sums is micro F1."""
    both = zip(map(read_spans, truths), map(read_spans, answers), strict=True)
    marks = [(2 * len({*true} & {*found}), len(true) + len(found)) for true, found in both]
    return np.array(marks, float).reshape(-1, 2)


def micro_f1(marks: np.ndarray) -> float:
    """From 0 to 1. To find nothing where there is nothing is right."""
    earned, possible = marks.sum(0)
    return float(earned / possible) if possible else 1.0
