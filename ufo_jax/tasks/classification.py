"""Classification: the text is the premise, and each label has a hypothesis."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeGuard

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.tasks import scales, templates
from ufo_jax.tasks.base import ENTAILMENT, NO_LABELS_YET, NOT_ENTAILMENT, Item, Pair, Task
from ufo_jax.tasks.hierarchy import Hierarchy, steps_of
from ufo_jax.tasks.items import Fields, is_list, read_fields, read_name, read_text
from ufo_jax.tasks.labels import (
    Label,
    LabelIndex,
    checked_descriptions,
    declared_labels,
    is_label_set,
    is_missing,
    labels_seen,
    learn_labels,
    match_descriptions,
    too_few_labels,
)
from ufo_jax.tasks.wording import distinct_words, is_meaningful, report_meaningless

EXPECTED_VALUE = "expected_value"


class UnchosenTemplate(str):
    """The template of a user who gave none, which a fit may replace."""


@dataclass(frozen=True)
class Classification(Task):
    """Items are texts. A label's hypothesis is its description, or else `template` with its name.

    Args:
        template: a sentence with {} or {label} where the label's name goes. Any other name in
            braces, here or in a description, is a field that each item has beside its "text".
        labels: up to 10,000. Without them `fit` finds them.
        descriptions: label → a whole hypothesis, in place of the template.
        multi_label: an example's label is a collection, possibly empty, and each score is that
            label's own log-odds.
        encoder: the sentence encoder that makes prototypes of the texts: "default", a name or
            folder, or None. It is not used where the hypotheses read an item's fields.
        ordinal: the labels are a scale, so answers have an expected value. Unless they are
            numbers, declare them from lowest to highest.
        hierarchy: what separates a parent from its child in a label, as " > " does in
            "billing > refund". Below `min_confidence`, the answer may then be a parent.
    """

    kind: ClassVar[str] = "classification"

    template: str = UnchosenTemplate("This text is about {}.")
    labels: Sequence[Label] | None = None
    descriptions: Mapping[Any, str] | None = field(default=None, hash=False)
    multi_label: bool = False
    encoder: str | None = "default"
    ordinal: bool = False
    hierarchy: str | None = None

    def __post_init__(self) -> None:
        templates.check_template(self.template)
        if isinstance(self.encoder, os.PathLike):
            object.__setattr__(self, "encoder", os.fspath(self.encoder))
        if not isinstance(self.encoder, str | None):
            raise InputError(
                f"encoder is {self.encoder!r}; give 'default', a name, a folder or None"
            )
        object.__setattr__(self, "multi_label", bool(self.multi_label))
        object.__setattr__(self, "ordinal", bool(self.ordinal))
        if self.ordinal and self.multi_label:
            raise InputError(
                "a text has one place on a scale; leave out ordinal (--ordinal) or multi_label "
                "(--multi-label)"
            )
        self._check_hierarchy()
        labels, described = declared_labels(self.labels), checked_descriptions(self.descriptions)
        if self.hierarchy:
            labels = labels and declared_labels(map(self.respelt, labels))
            described = described and {self.respelt(key): described[key] for key in described}
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "descriptions", described)
        if self.labels is not None:
            if len(self.labels) < (1 if self.multi_label else 2):
                raise too_few_labels(self.labels)
            _ = self._described  # A description of an unknown label is refused now.

    def _check_hierarchy(self) -> None:
        if self.hierarchy is None:
            return
        if not (isinstance(self.hierarchy, str) and self.hierarchy.strip()):
            raise InputError(f"hierarchy is {self.hierarchy!r}; give a separator, such as ' > '")
        if self.ordinal or self.multi_label:
            raise InputError(
                "hierarchy (--hierarchy) is for one label a text, and not on a scale; leave it "
                "out, or leave out ordinal (--ordinal) and multi_label (--multi-label)"
            )

    @cached_property
    def tree(self) -> Hierarchy | None:
        """None unless some label has a parent."""
        tree = Hierarchy(self.answers(), self.hierarchy) if self.hierarchy else None
        return tree if tree and tree.parents else None

    def respelt(self, label: Any) -> Any:
        """With the separator as the task has it, so that "a>b" and "a > b" are one label."""
        if not (self.hierarchy and isinstance(label, str) and label.strip()):
            return label
        return self.hierarchy.join(steps_of(label, self.hierarchy))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The fields of an item that the hypotheses read."""
        return templates.columns_named([self.template, *(self.descriptions or {}).values()])

    @cached_property
    def hypotheses(self) -> tuple[str, ...]:
        """One for each label, with any `columns` still in braces."""
        return self._worded({name: f"{{{name}}}" for name in self.columns})

    @cached_property
    def wordings(self) -> tuple[str, ...]:
        """Each label's description, or else its name in plain words."""
        parts = zip(self._described, self.hypotheses, self._names, strict=True)
        return tuple(hypothesis if described else name for described, hypothesis, name in parts)

    @cached_property
    def values(self) -> tuple[float, ...]:
        """The number that each label stands for on a scale."""
        return scales.values_of(self.answers())

    @cached_property
    def meaningful(self) -> tuple[bool, ...]:
        """Whether each label's wording says anything. That of 0, T3 or LABEL_1 does not."""
        return tuple(
            description is not None or is_meaningful(label)
            for description, label in zip(self._described, self.answers(), strict=True)
        )

    def text(self, item: Item) -> str:
        return read_text(self._fields(item), "text").strip()

    def pairs(self, item: Item) -> list[Pair]:
        text, hypotheses = self.text(item), self.hypotheses
        if self.columns:
            fields = self._fields(item)
            hypotheses = self._worded({name: read_name(fields, name) for name in self.columns})
        return [Pair(text, hypothesis) for hypothesis in hypotheses]

    def term_names(self) -> tuple[str, ...]:
        if self.encoder is None or self.columns:
            return "entailment", "probe"
        # With several labels a text, training the sentence encoder lost on the suite.
        trained = () if self.multi_label else ("tuned_prototypes",)
        return "entailment", "probe", "names", "prototypes", "text_probe", *trained

    def extra_fields(self, probabilities: np.ndarray) -> dict[str, float]:
        return {EXPECTED_VALUE: float(probabilities @ self.values)} if self.ordinal else {}

    def answers(self, item: Item = None) -> Sequence[Label]:
        if self.labels is None:
            raise InputError(NO_LABELS_YET)
        return self.labels

    def targets(self, item: Item, label: Any) -> list[str]:
        targets = [NOT_ENTAILMENT] * len(self.answers())
        for position in self.positions(label):
            targets[position] = ENTAILMENT
        return targets

    def resolve(self, item: Item, label: Any) -> Any:
        """The task's own spelling of `label`; with `multi_label`, a list in the labels' order."""
        labels = [self.answers()[position] for position in self.positions(label)]
        return labels if self.multi_label else labels[0]

    def with_labels(self, labels: Iterable[Any]) -> Self:
        """A copy that knows the training labels."""
        labels = list(map(self.respelt, labels))
        if self.multi_label and _is_indicator_matrix(labels):
            raise InputError(
                "the labels look like rows of 0 and 1; give each example's labels by name, "
                "such as ['billing', 'urgent'], or the rows as an array or a data frame"
            )
        seen = labels_seen(
            labels, multi_label=self.multi_label, known=self.labels, ordinal=self.ordinal
        )
        found = learn_labels(self.labels, seen)
        if self.ordinal and self.labels is None and len(found) > 1:
            found = scales.in_order(found)
        task = replace(self, labels=found)
        if self.hierarchy and not task.tree and self.labels is None:
            notices.warning("no label holds %r, so there is no hierarchy", self.hierarchy)
        named = zip(task.answers(), task.meaningful, strict=True)
        report_meaningless([label for label, meaningful in named if not meaningful])
        return task

    def _fields(self, item: Item) -> Fields:
        return read_fields(item, tuple(dict.fromkeys(["text", *self.columns])))

    def _worded(self, cells: dict[str, str]) -> tuple[str, ...]:
        return tuple(
            templates.fill(description or self.template, cells | {templates.LABEL: name})
            for description, name in zip(self._described, self._names, strict=True)
        )

    @cached_property
    def _names(self) -> list[str]:
        labels = self.answers()
        return distinct_words(self.tree.names if self.tree else labels)

    @cached_property
    def _described(self) -> list[str | None]:
        return match_descriptions(self.descriptions, self.answers())

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.answers())

    def positions(self, label: Any) -> list[int]:
        """Where `label`, or each of several, stands among the answers."""
        if self.multi_label and is_label_set(label):
            return sorted({self._index.position(one) for one in label if not is_missing(one)})
        return [self._index.position(self.respelt(label))]


def by_text_alone(task: Task) -> TypeGuard[Classification]:
    """Whether every text meets the same hypotheses. A subclass may word its own."""
    return type(task) is Classification and not task.columns


def _is_indicator_matrix(labels: Sequence[Any]) -> bool:
    if len(labels) < 2 or not all(map(is_list, labels)):
        return False
    same_width = len({len(row) for row in labels}) == 1 and len(labels[0]) > 1
    return same_width and all(cell in (0, 1) for row in labels for cell in row)
