"""Relations: the text is the premise, and each relation is a claim about the head and the tail."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.tasks.base import (
    ENTAILMENT,
    NO_LABELS_YET,
    NOT_ENTAILMENT,
    Item,
    Pair,
    Task,
    entailment_log_odds,
)
from ufo_jax.tasks.items import as_text, excerpt, read_fields, read_name, read_text
from ufo_jax.tasks.labels import (
    Label,
    LabelIndex,
    checked_descriptions,
    declared_labels,
    label_key,
    labels_seen,
    learn_labels,
    listing,
    match_descriptions,
    single_label,
    too_few_labels,
)
from ufo_jax.tasks.wording import is_meaningful, report_meaningless, split_direction
from ufo_jax.text.links import Link, link_between
from ufo_jax.text.passages import mentions
from ufo_jax.text.relations import relation_claim, relation_words

_DEFAULT_TEMPLATE = "{head} {label} {tail}."
_SLOT = re.compile(r"\{(head|tail|label)\}")
_NONE = re.compile(r"others?|none|n/?a|nil|null|unrelated|not?[ _-]?relat(ion|ed)")


@dataclass(frozen=True)
class Relation(Task):
    """Items have a "text", a "head" and a "tail".

    Args:
        template: the hypothesis of a label without a description.
        labels: without them `fit` finds them. One ending in "(e2,e1)" swaps head and tail, unless
            it has a description under its full name.
        descriptions: label → a hypothesis such as "{head} causes {tail}."
        none_label: wins when no relation is likelier than not, and is the last answer. Names
            such as "other" and "no_relation" are recognised without it.
    """

    kind: ClassVar[str] = "relation"

    template: str = _DEFAULT_TEMPLATE
    labels: Sequence[Label] | None = None
    descriptions: Mapping[Any, str] | None = field(default=None, hash=False)
    none_label: Label | None = None

    def __post_init__(self) -> None:
        _check_slots("the template", self.template, _DEFAULT_TEMPLATE)
        object.__setattr__(self, "labels", declared_labels(self.labels))
        object.__setattr__(self, "descriptions", checked_descriptions(self.descriptions))
        if self.none_label is not None:
            object.__setattr__(self, "none_label", single_label(self.none_label))
        for label, text in (self.descriptions or {}).items():
            if not self._means_none(label):
                _check_slots(f"for {label!r}, the description", text, "{head} causes {tail}.")
        if self.labels is not None:
            if len(self.answers()) < 2:
                raise too_few_labels(self.answers())
            _ = self._claims  # A description of an unknown label is refused now.

    def pairs(self, item: Item) -> list[Pair]:
        text, names = _read(item)
        for role, name in names.items():
            if not mentions(text, name):
                notices.warning(
                    "the %s %r is not in the text %r, so the answer is a guess; give it as written",
                    *(role, name, excerpt(text)),
                )
        return [Pair(text, _fill(claim, names)) for claim in self._claims]

    def answers(self, item: Item = None) -> tuple[Label, ...]:
        return (*self._relations, *self._none)

    def scores(self, item: Item, log_probs: np.ndarray) -> np.ndarray:
        return np.append(entailment_log_odds(log_probs), np.zeros(len(self._none)))

    def targets(self, item: Item, label: Any) -> list[str]:
        right = self.resolve(item, label)
        return [ENTAILMENT if one == right else NOT_ENTAILMENT for one in self._relations]

    def resolve(self, item: Item, label: Any) -> Label:
        """The task's own spelling of `label`."""
        return self._index.labels[self._index.position(label)]

    def with_labels(self, labels: Iterable[Any]) -> Self:
        """A copy that knows the training labels."""
        known = None if self.labels is None else self.answers()
        learnt = learn_labels(known, labels_seen(labels, known=self.labels))
        task = self if known else replace(self, labels=learnt)
        report_meaningless(
            [
                label
                for label in task._relations
                if not (is_meaningful(split_direction(label)[0]) or task._description(label))
            ]
        )
        return task

    def _means_none(self, label: Label) -> bool:
        if self.none_label is None:
            return _NONE.fullmatch(label_key(label)) is not None
        return label_key(label) == label_key(self.none_label)

    @cached_property
    def _relations(self) -> list[Label]:
        if self.labels is None:
            raise InputError(NO_LABELS_YET)
        return [label for label in self.labels if not self._means_none(label)]

    @cached_property
    def _none(self) -> list[Label]:
        """The label for "no relation", if there is one."""
        found = [label for label in self.labels or () if self._means_none(label)]
        if len(found) > 1:
            raise InputError(
                f"{listing(found)} all seem to mean no relation; "
                "use one of them throughout, or name the right one with none_label= (--none-label)"
            )
        return found or ([] if self.none_label is None else [self.none_label])

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.answers())

    @cached_property
    def _described(self) -> dict[str, str | None]:
        """Descriptions by the labels' full names, and by their names without a direction."""
        full = [as_text(label) for label in self.answers()]
        names = list(dict.fromkeys([*full, *(split_direction(name)[0] for name in full)]))
        return dict(zip(names, match_descriptions(self.descriptions, names), strict=True))

    def _description(self, label: Label) -> str | None:
        return self._described[as_text(label)] or self._described[split_direction(label)[0]]

    @cached_property
    def _claims(self) -> list[str]:
        """Each relation's hypothesis, with {head} and {tail} still to fill."""
        return [self._described[as_text(label)] or self._claim(label) for label in self._relations]

    def _claim(self, label: Label) -> str:
        name, reverse = split_direction(label)
        if self.template == _DEFAULT_TEMPLATE:
            worded = relation_claim(name)
        else:
            worded = self.template.replace("{label}", relation_words(name))
        claim = self._described[name] or worded
        return _fill(claim, {"head": "{tail}", "tail": "{head}"}) if reverse else claim


def links_of(task: Task, items: Iterable[Item]) -> list[Link] | None:
    """None unless the items are a relation's. A subclass may read other fields."""
    if type(task).pairs is not Relation.pairs:
        return None
    return [link_between(text, **names) for text, names in map(_read, items)]


def _read(item: Item) -> tuple[str, dict[str, str]]:
    fields = read_fields(item, ("text", "head", "tail"))
    text = read_text(fields, "text").strip()
    return text, {role: read_name(fields, role) for role in ("head", "tail")}


def _fill(claim: str, names: Mapping[str, str]) -> str:
    # One pass, so that braces in a name stay text.
    return _SLOT.sub(lambda slot: names.get(slot[1], slot[0]), claim)


def _check_slots(what: str, text: Any, example: str) -> None:
    slots = _SLOT.findall(example)
    if (
        not isinstance(text, str)
        or set(_SLOT.findall(text)) != set(slots)
        or re.search("[{}]", _SLOT.sub("", text))
    ):
        needed = ", ".join(f"{{{slot}}}" for slot in slots)
        raise InputError(
            f"{what} {text!r} needs {needed} and no other braces; write it like {example!r}"
        )
