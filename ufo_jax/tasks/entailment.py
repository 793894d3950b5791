"""Does the premise entail the hypothesis? Also any other question about two texts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.tasks.base import (
    CONTRADICTION,
    ENTAILMENT,
    NEUTRAL,
    NLI_CLASSES,
    NOT_ENTAILMENT,
    Claim,
    Item,
    Pair,
    Ranking,
    Task,
)
from ufo_jax.tasks.items import read_fields, read_text
from ufo_jax.tasks.labels import (
    Label,
    LabelIndex,
    declared_labels,
    label_key,
    labels_seen,
    learn_labels,
    listing,
    single_label,
    too_few_labels,
)
from ufo_jax.text.yes_no import affirmed_by_yes

# "no" is contradiction beside a neutral label, and otherwise not-entailment.
_NO = "no"
_SPELLINGS = {
    ENTAILMENT: "entailment|entail(s|ed)?|yes|true|support(s|ed)?|implies|follows",
    NEUTRAL: "neutral|unknown|maybe|neither|notenoughinfo(rmation)?",
    CONTRADICTION: "contradict(ion|s|ed|ory)?|refute[sd]?",
    NOT_ENTAILMENT: "(not|non|no|doesnot)entail(ment|s|ed)?|(not|un)supported",
    _NO: "no|false",
}


@dataclass(frozen=True)
class Entailment(Task):
    """Items are (premise, hypothesis). Answers keep the labels' spelling, entailment first.

    Args:
        labels: without them `fit` finds them, and zero-shot is three-way. Labels that are not
            about entailment, any number of them, are learnt from their examples alone.
        positive: the one of two labels that means entailment, for labels such as "duplicate" and
            "different", or 1 and 0.
        symmetric: a pair has no direction, so it is read both ways round.
        questions: a hypothesis that is a yes/no question is worded as a statement. With two labels
            it is answered by entailment against contradiction.
    """

    kind: ClassVar[str] = "entailment"
    pair_ranking: ClassVar[Ranking] = "none"

    labels: Sequence[Label] | None = None
    positive: Label | None = None
    symmetric: bool = False
    questions: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "symmetric", bool(self.symmetric))
        object.__setattr__(self, "questions", bool(self.questions))
        object.__setattr__(self, "labels", declared_labels(self.labels))
        if self.positive is not None:
            object.__setattr__(self, "positive", single_label(self.positive))
        _ = self._answers  # Unusable labels are refused now, not at the first item.

    @property
    def three_way(self) -> bool:
        return len(self._answers) == len(NLI_CLASSES) and not self.needs_examples()

    def needs_three_classes(self) -> bool:
        return self.three_way

    def needs_examples(self) -> bool:
        return self.positive is None and not all(map(_meaning, self._answers))

    def term_names(self) -> tuple[str, ...]:
        return "entailment", "probe", "similarity", "codes"

    def pairs(self, item: Item) -> list[Pair]:
        first, second = texts_of_pair(item)
        second = self._statement(item) or second
        pairs = [Pair(first, second), Pair(second, first)][: 1 + self.symmetric]
        # Sorted, so that a swapped item is the same item in every later step.
        return [Claim.of(pair) for pair in sorted(pairs)]

    def _statement(self, item: Item) -> str | None:
        """What "yes" would affirm, where the item is a passage and a question about it."""
        if item is None or not self.questions or self.symmetric or self.needs_examples():
            return None
        premise, hypothesis = texts_of_pair(item)
        is_question = premise.endswith("?") and len(premise) < 2 * len(hypothesis)
        return None if is_question else affirmed_by_yes(hypothesis)

    def answers(self, item: Item = None) -> tuple[Label, ...]:
        return self._answers

    def scores(self, item: Item, log_probs: np.ndarray) -> np.ndarray:
        if self.needs_examples():
            return np.zeros(len(self._answers))
        if not self.three_way and self._statement(item):
            return log_probs[0, ::2]  # A passage seldom entails either answer outright.
        if not self.three_way:
            log_probs = np.stack([log_probs[:, 0], np.logaddexp(*log_probs[:, 1:].T)], 1)
        return log_probs.mean(0)

    def targets(self, item: Item, label: Any) -> list[str]:
        position = self._answers.index(self.resolve(item, label))
        if self.three_way:
            target = NLI_CLASSES[position]
        else:
            target = NOT_ENTAILMENT if position or self.needs_examples() else ENTAILMENT
        return [target] * (1 + self.symmetric)

    def resolve(self, item: Item, label: Any) -> Label:
        """The answer that `label` means, in any known spelling."""
        answers = self._answers
        position, meaning = LabelIndex(answers).find(label), _meaning(label)
        if position is not None:
            return answers[position]
        if self.three_way and meaning in NLI_CLASSES:
            return answers[NLI_CLASSES.index(meaning)]
        if not self.three_way and not self.needs_examples() and meaning is not None:
            # `positive` may have made "no" the first answer.
            inverted = _meaning(answers[0]) not in (ENTAILMENT, None)
            return answers[0] if (meaning == ENTAILMENT) != inverted else answers[1]
        raise InputError(f"the label {label!r} is not one of {listing(answers)}; use one of those")

    def with_labels(self, labels: Iterable[Any]) -> Self:
        """A copy that knows the training labels."""
        seen = labels_seen(labels, known=self.labels)
        if self.labels is not None:
            for index, label in seen:
                try:
                    self.resolve(None, label)
                except InputError as error:
                    raise ItemError(index, str(error)) from None
            return self
        counts = Counter(label_key(label) for _, label in seen)
        found = learn_labels(None, seen)
        if _are_own(found, self.positive, self.symmetric):
            notices.warning(
                "the labels %s are not those of entailment, so only their examples count%s",
                listing(found),
                "; if one means that the premise entails, name it with positive= (--positive LABEL)"
                * (len(found) == 2),
            )
            return replace(self, labels=found)
        commonest = sorted(found, key=lambda label: -counts[label_key(label)])
        answers = _arrange(commonest, self.positive)
        task = replace(self, labels=answers)
        merged = [label for label in found if label not in answers]
        if merged:
            readings = ", ".join(f"{label!r} as {task.resolve(None, label)!r}" for label in merged)
            notices.warning("some labels mean the same: read %s", readings)
        return task

    @cached_property
    def _answers(self) -> tuple[Label, ...]:
        if self.labels is not None:
            own = _are_own(self.labels, self.positive, self.symmetric)
            return tuple(self.labels) if own else _arrange(self.labels, self.positive)
        return NLI_CLASSES if self.positive is None else (self.positive, _opposite(self.positive))


def texts_of_pair(item: Item) -> tuple[str, str]:
    fields = read_fields(item, ("premise", "hypothesis"))
    return read_text(fields, "premise").strip(), read_text(fields, "hypothesis").strip()


def _meaning(label: Any) -> str | None:
    letters = re.sub(r"[\s_-]", "", label_key(label))
    return next((name for name, known in _SPELLINGS.items() if re.fullmatch(known, letters)), None)


def _are_own(labels: Sequence[Label], positive: Label | None, symmetric: bool) -> bool:
    """False where they seem to be entailment's, misspelt or numbered: the user should say how."""
    if positive is not None or len(labels) < 2 or all(map(_meaning, labels)):
        return False
    keys = {label_key(label).removesuffix(".0") for label in labels}
    numbered = keys <= {"0", "1"} or (keys <= {"0", "1", "2"} and not symmetric)
    return not numbered and not any(re.search("entail|contradict", key) for key in keys)


def _opposite(positive: Label) -> Label:
    if isinstance(positive, str):
        return {"0": "1", "1": "0"}.get(positive, f"not_{positive}")
    return type(positive)(not positive)


def _arrange(labels: Sequence[Label], positive: Label | None) -> tuple[Label, ...]:
    """One label for each class, entailment first. The first spelling of a class stands for it."""
    if len(labels) < 2:
        raise too_few_labels(labels)
    if positive is None or (_meaning(positive) == ENTAILMENT and all(map(_meaning, labels))):
        return _arrange_by_meaning(labels)
    position = LabelIndex(labels).find(positive)
    if position is None:
        raise InputError(f"positive is {positive!r}; give one of the labels {listing(labels)}")
    if len(labels) > 2:
        raise InputError(
            f"positive needs two labels, but there are {listing(labels)}; merge them into two, "
            "or leave positive (--positive) out"
        )
    return labels[position], labels[1 - position]


def _arrange_by_meaning(labels: Sequence[Label]) -> tuple[Label, ...]:
    unknown = [label for label in labels if _meaning(label) is None]
    if unknown:
        raise InputError(
            f"cannot tell what {listing(unknown)} means for entailment; use entailment, neutral, "
            "contradiction or not_entailment, or, with two labels, name the one that means "
            "entailment with positive=LABEL (--positive LABEL). If they are not about "
            "entailment, give them names of their own"
        )
    spelt = {_meaning(label): label for label in reversed(labels)}
    if len(spelt) < 2:
        raise too_few_labels(labels)
    entailment = spelt.pop(ENTAILMENT, ENTAILMENT)
    if NOT_ENTAILMENT in spelt:
        return entailment, spelt[NOT_ENTAILMENT]
    if NEUTRAL in spelt and len(spelt) > 1:
        return entailment, spelt[NEUTRAL], spelt[CONTRADICTION if CONTRADICTION in spelt else _NO]
    return entailment, next(label for label in labels if _meaning(label) != ENTAILMENT)
