"""What a user says of the traffic and of the answers wanted, and whether a task can follow it."""

import dataclasses
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np

from ufo_jax.errors import InputError, about, notices
from ufo_jax.inference.encoder import Json
from ufo_jax.tasks import Classification, Extraction, Questions, Task
from ufo_jax.tasks.items import as_text, plain
from ufo_jax.tasks.labels import Label, LabelIndex, listing, single_label
from ufo_jax.tasks.questions import has_classes

# A user's part of the rule: its names in Python, and its flags.
FLAGS = {
    "other": "--other",
    "shares": "--share",
    "thresholds": "--threshold",
    "min_confidence": "--min-confidence",
}
ByLabel = Mapping[Any, float]
_BY_LABEL = ("shares", "thresholds", "offsets")
_ROUNDING = 0.011  # Three shares of 0.33 add up to 1.


@dataclasses.dataclass(frozen=True)
class DecisionRule:
    """What turns logits into an answer, beyond taking the likeliest.

    Attributes:
        other: the answer for a text that fits no class. It may be one of the model's own labels.
        shares: of real traffic. Labels not named divide the rest or, with several labels a text,
            stay as they are.
        thresholds: a label is answered from this probability, and not below it.
        min_confidence: below it there is no answer.
        scale: multiplies the logits, and `offsets` are added. `calibrate` finds both.
        scales: with several questions, each one's `scale`. A label is then "QUESTION:LABEL".
    """

    other: Label | None = None
    shares: ByLabel | None = None
    thresholds: ByLabel | None = None
    min_confidence: float = 0.0
    scale: float = 1.0
    offsets: ByLabel | None = None
    scales: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        if not _is_fraction(self.min_confidence):
            raise InputError(
                f"min_confidence is {self.min_confidence!r}; give a number from 0 to 1"
            )
        if self.other is not None:  # An empty one switches a saved one off.
            object.__setattr__(
                self, "other", None if self.other == "" else single_label(self.other)
            )
        check_fractions(named("shares"), self.shares, ends=False)
        check_fractions(named("thresholds"), self.thresholds, ends=True)

    def but(self, **given: Any) -> Self:
        """With each part that is given in place of its own."""
        if unknown := sorted(given.keys() - FLAGS.keys()):
            raise InputError(f"a rule has no {unknown[0]}; use {listing(FLAGS)}")
        return dataclasses.replace(self, **{k: one for k, one in given.items() if one is not None})

    def to_json(self) -> Json:
        """Labels are kept in pairs, since a key would lose its type."""
        fields: Json = {name: plain(one) for name, one in vars(self).items()}
        return fields | {
            name: [[plain(label), float(value)] for label, value in fields[name].items()]
            for name in _BY_LABEL
            if fields[name]
        }

    @classmethod
    def from_json(cls, fields: Json | None, task: Task) -> Self:
        fields = fields or {}
        by_label: Json = {name: dict(fields[name]) for name in _BY_LABEL if fields.get(name)}
        rule = cls(**fields | by_label)
        if isinstance(task, Questions):
            return rule
        # An earlier save may give `other` a share, which only ever scaled those of the classes.
        stated, classes = rule.placed(task, rule.shares, "shares"), task.fixed_answers() or []
        if (other := stated.pop(len(classes), None)) is None:
            return rule
        if not task.multi_label:
            rest = (1 - other - sum(stated.values())) / max(len(classes) - len(stated), 1)
            stated = {place: stated.get(place, rest) / (1 - other) for place in range(len(classes))}
        return dataclasses.replace(rule, shares={classes[n]: stated[n] for n in stated} or None)

    def by_question(self, task: Questions) -> dict[str, "DecisionRule"]:
        """`other` is for the questions that have classes."""
        split = {part: split_by_question(task, getattr(self, part), part) for part in _BY_LABEL}
        classed = [name for name, own in task.questions.items() if has_classes(own)]
        return {
            name: DecisionRule(
                other=self.other if name in classed or not classed else None,
                min_confidence=self.min_confidence,
                scale=(self.scales or {}).get(name, 1.0),
                **{part: split[part][name] for part in _BY_LABEL},
            )
            for name in task.questions
        }

    def joined(self, rules: Mapping[str, "DecisionRule"]) -> Self:
        """The reverse of `by_question`."""
        parts: Json = {
            part: {
                f"{name}:{as_text(label)}": value
                for name, rule in rules.items()
                for label, value in (getattr(rule, part) or {}).items()
            }
            for part in _BY_LABEL
        }
        parts["scales"] = {name: rule.scale for name, rule in rules.items() if rule.scale != 1}
        parts = {part: own or None for part, own in parts.items()}
        return dataclasses.replace(self, **parts)

    def labels(self, task: Task) -> list[Any]:
        """The task's fixed answers, and then `other` if it is not among them."""
        labels = task.fixed_answers() or []
        is_new = self.other is not None and LabelIndex(labels).find(self.other) is None
        return [*labels, self.other] if is_new else labels

    def answering(self, task: Task) -> Task:
        """The task whose labels are all that may be answered, for reading true ones."""
        if isinstance(task, Questions):
            rules = self.by_question(task).items()
            return Questions({name: own.answering(task.questions[name]) for name, own in rules})
        if isinstance(task, Classification) and len(self.labels(task)) > len(task.answers()):
            return dataclasses.replace(task, labels=self.labels(task))
        return task

    def check(self, task: Task) -> None:
        if isinstance(task, Questions):
            for name, rule in self.by_question(task).items():
                with about(name):
                    rule.check(task.questions[name])
            return
        if self.other is not None and not isinstance(task, Classification):
            raise InputError(f"{named('other')} does not apply to {task.kind}; leave it out")
        self.traffic(task)
        self.placed(task, self.thresholds, named("thresholds"))

    def placed(self, task: Task, values: ByLabel | None, name: str) -> dict[int, float]:
        """`values` by their places among `labels`. `name` is theirs, for a message."""
        if not values:
            return {}
        if not (labels := self.labels(task)):
            raise InputError(
                f"{name} needs classes that all items share, which {task.kind} lacks; leave it "
                f"out, or use {named('min_confidence')}"
            )
        index, found = LabelIndex(labels), {}
        for label, value in values.items():
            if (place := index.find(label)) is None:
                raise InputError(f"{name} names {label!r}; use one of {listing(labels)}")
            if place in found:
                raise InputError(f"{name} gives {labels[place]!r} twice; keep one")
            found[place] = float(value)
        return found

    def traffic(self, task: Task) -> np.ndarray | None:
        """A share for each of the task's answers. With several labels a text, NaN if not stated."""
        if not (stated := self.placed(task, self.shares, named("shares"))):
            return None
        if isinstance(task, Extraction):
            raise InputError(
                f"{named('shares')} needs classes that all items share, which {task.kind} lacks; "
                f"leave it out, or use {named('thresholds')}"
            )
        if len(labels := task.answers(None)) in stated:
            raise InputError(
                f"{named('shares')} does not apply to {self.other!r}, of which the model has no "
                f"examples; to answer it more often, give it a {named('thresholds')} below 0.5"
            )
        total = sum(stated.values())
        shares = np.array([stated.get(place, np.nan) for place in range(len(labels))])
        if not task.multi_label:
            if (rest := np.isnan(shares)).any():
                shares[rest] = (1 - total) / rest.sum()
            if rest.any() and total > 1 - 1e-9:
                left = listing(labels[place] for place in np.flatnonzero(rest).tolist())
                raise InputError(
                    f"the shares add up to {total:.3g}, which leaves nothing for {left}; lower them"
                )
            if abs(shares.sum() - 1) > _ROUNDING:
                raise InputError(
                    f"the shares of all labels add up to {total:.3g}; make that 1, or leave one "
                    "label out to take the rest"
                )
        return shares

    def carried(self, before: Task, after: Task) -> Self:
        """For a model that has gained or lost labels."""
        old, new = self.labels(before), self.labels(after)
        if before.fixed_answers() == after.fixed_answers():
            return self
        kept: dict[str, Any] = {}
        for name in _BY_LABEL:
            found = self.placed(before, getattr(self, name), name)
            kept[name] = {old[n]: one for n, one in found.items() if old[n] in new} or None
        classes = set(after.answers(None))
        shares = {
            label: share for label, share in (kept["shares"] or {}).items() if label in classes
        }
        kept["shares"] = shares or None
        lasting = classes & set(before.answers(None))
        # Shares that were all stated must make room for a new label, or take up a lost one's.
        if shares and not after.multi_label and lasting <= shares.keys():
            factor = len(shares) / len(classes) / sum(shares.values())
            kept["shares"] = {label: share * factor for label, share in shares.items()}
            notices.warning("the labels changed, so the shares were scaled to fit; state them anew")
        return dataclasses.replace(self, **kept)


def split_by_question(task: Questions, values: ByLabel | None, part: str) -> dict[str, Any]:
    """{"urgency:high": 0.3} → {"urgency": {"high": 0.3}}, with None for the other questions."""
    check_fractions(part, None if isinstance(values, Mapping) else values, ends=True)
    found: dict[str, dict[str, float]] = {name: {} for name in task.questions}
    for key, value in (values or {}).items():
        if not (names := [name for name in found if str(key).startswith(f"{name}:")]):
            raise InputError(
                f"{named(part) if part in FLAGS else part} names {key!r}; put its question first, "
                f"as in '{next(iter(found))}:{key}', with one of {listing(found)}"
            )
        name = max(names, key=len)
        found[name][key[len(name) + 1 :].strip()] = value
    return {name: own or None for name, own in found.items()}


def named(part: str) -> str:
    return f"{FLAGS[part]} ({part}=)"


def check_fractions(name: str, values: object, *, ends: bool) -> None:
    """`ends` says whether 0 and 1 themselves will do."""
    if not isinstance(values, Mapping | None):
        raise InputError(f"{name} is {values!r}; give a dict, such as {{'refund': 0.3}}")
    for label, value in (values or {}).items():
        if not _is_fraction(value) or (not ends and value in (0, 1)):
            allowed = "from 0 to 1" if ends else "above 0 and below 1"
            raise InputError(f"{name} gives {label!r} {value!r}; give a number {allowed}")


def _is_fraction(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1
