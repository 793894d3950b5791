"""Multiple choice: each option becomes a statement, which the context may entail."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.tasks.base import (
    ENTAILMENT,
    NOT_ENTAILMENT,
    Claim,
    Item,
    Pair,
    Ranking,
    Task,
    entailment_log_odds,
    entailment_margin,
)
from ufo_jax.tasks.items import Fields, as_text, is_absent, read_fields, read_slots, read_text
from ufo_jax.tasks.labels import Label, LabelIndex, listing, single_label
from ufo_jax.text.exams import affirmed, options_meant
from ufo_jax.text.passages import relevance, split_sentences
from ufo_jax.text.statements import as_answer, as_statement

_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")


class Question(NamedTuple):
    context: str
    question: str
    options: list[Label]
    statements: list[str]


class Exam(NamedTuple):
    """What is asked of the model. "All of the above" and its like have no pair of their own."""

    question: str
    options: list[str]  # One for each pair
    picks: np.ndarray  # [answers, pairs], True for the options that an answer picks
    negated: bool = False  # The options to pick are those that fail `question`.


@dataclass(frozen=True)
class MultipleChoice(Task):
    """Items have a "question", "options", and optionally a "context" and ready "statements".

    Answers are the options.

    Args:
        sentences: each option is judged on this many sentences of the context, those that bear
            on it most. None reads the whole context.
    """

    kind: ClassVar[str] = "choice"
    pair_ranking: ClassVar[Ranking] = "margin"

    sentences: int | None = 4

    def __post_init__(self) -> None:
        if self.sentences is None:
            return
        if not isinstance(self.sentences, int | np.integer) or self.sentences < 1:
            raise InputError(
                f"sentences is {self.sentences!r}; give 1 or more, or None for the whole context"
            )
        object.__setattr__(self, "sentences", int(self.sentences))

    def term_names(self) -> tuple[str, ...]:
        return "entailment", "pair_probe", "similarity"

    def pairs(self, item: Item) -> list[Pair]:
        context, _, _, statements = _read_question(item)
        question, texts, _, _ = self._exam(item)
        if not context:
            return [Pair(question, claim) for claim in statements or map(as_answer, texts)]
        statements = statements or [as_statement(question, text, context) for text in texts]
        sentences = split_sentences(context)
        if self.sentences is None or len(sentences) <= self.sentences:
            return [Pair(context, statement) for statement in statements]
        pairs = (
            Pair(_by_words(sentences, statement, self.sentences), statement, partial=True)
            for statement in statements
        )
        return [Claim.of(pair, context, self.sentences) for pair in pairs]

    def answers(self, item: Item) -> list[Label]:
        return _read_question(item).options

    def scores(self, item: Item, log_probs: np.ndarray) -> np.ndarray:
        """An answer says that the options it picks hold and the rest fail, so log-odds add up."""
        _, _, picks, negated = self._exam(item)
        # The margin ranks rivals well, but it does not say whether one is true.
        only_rivals = len(picks) == len(log_probs) and not negated
        support = (entailment_margin if only_rivals else entailment_log_odds)(log_probs)
        return picks @ (-support if negated else support)

    def targets(self, item: Item, label: Any) -> Sequence[str]:
        _, _, picks, negated = self._exam(item)
        right = self.resolve(item, label)
        picked = picks[[option == right for option in self.answers(item)]].sum(0) > 0
        return [ENTAILMENT if one != negated else NOT_ENTAILMENT for one in picked]

    def resolve(self, item: Item, label: Any) -> Label:
        """The option with this text; failing that, with this letter, or this int index from 0."""
        label, options = single_label(label), self.answers(item)
        position = LabelIndex(options).find(label)
        if position is not None:
            return options[position]
        if isinstance(label, str) and (letter := _LETTER.fullmatch(label.strip())):
            position = ord(letter[1].upper()) - ord("A")
        elif type(label) is int:
            position = label
        # Letters count empty cells too: C is option_3 even when option_2 is empty.
        slots = read_slots(_fields(item), "option")
        if position is None or not 0 <= position < len(slots) or slots[position] is None:
            raise InputError(
                f"the label {label!r} is not one of the options {listing(options)}; "
                "give the right option's text, or its letter (A for the first)"
            )
        return slots[position]

    def fixed_answers(self) -> None:
        return None

    def _exam(self, item: Item) -> Exam:
        context, question, _, statements = _read_question(item)
        if statements:
            return as_written(item)
        slots = [
            None if one is None else as_text(one) for one in read_slots(_fields(item), "option")
        ]
        meant = options_meant(slots)
        asked = sorted({place for places in meant for place in places})
        # Without a context the question is the premise, and keeps its own negation.
        positive = affirmed(question) if context else None
        return Exam(
            positive or question,
            [slots[place] or "" for place in asked],
            np.array([np.isin(asked, places) for places in meant]),
            negated=bool(positive),
        )


def as_written(item: Item) -> Exam:
    """Each option is a claim of its own."""
    _, question, options, _ = _read_question(item)
    return Exam(question, [as_text(option) for option in options], np.eye(len(options), dtype=bool))


def _fields(item: Item) -> Fields:
    return read_fields(item, ("question", "options"), optional=("context",))


def _read_question(item: Item) -> Question:
    fields = _fields(item)
    question = read_text(fields, "question").strip()
    context = "" if is_absent(fields.get("context")) else read_text(fields, "context").strip()
    options = [slot for slot in read_slots(fields, "option") if slot is not None]
    if len(options) < 2:
        raise InputError(
            f"a question needs at least two options, and this has {len(options)}; "
            "give 'options' as a list, or option_1, option_2, …"
        )
    statements = [as_text(slot) for slot in read_slots(fields, "statement") if slot is not None]
    if statements and len(statements) != len(options):
        raise InputError(
            f"there are {len(options)} options and {len(statements)} statements; "
            "give one statement for each option, or none"
        )
    return Question(context, question, options, statements)


def _by_words(sentences: Sequence[str], statement: str, count: int) -> str:
    """The premise for a model that has no encoder to search with."""
    best = np.argsort(-relevance(sentences, statement), kind="stable")[:count]
    return " ".join(sentences[index] for index in sorted(best))
