"""Labelled items as entailment, and what each term's fitter makes of them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.episodes import ALLOWED
from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.fitting.examples import LabelledItems, label_members
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import StoredExample
from ufo_jax.tasks.base import ENTAILMENT, NOT_ENTAILMENT, Answer, Item, Task
from ufo_jax.tasks.classification import by_text_alone
from ufo_jax.tasks.items import plain
from ufo_jax.tasks.pairs import OnDemand, key_of

# A probe's time grows with the cube of the rows, one for each answer of each example.
MOST_ROWS = 4000
_MOST_STORED = 20_000  # Of more examples than this, a sample is kept, and none can be added.


class Example(NamedTuple):
    """`place` is its index in what the user gave. Its copies share it, and so share a fold."""

    features: Features
    targets: Sequence[str]  # For each pair
    right: np.ndarray  # For each answer
    place: int

    def asking(self, pairs: Sequence[int]) -> "Example":
        return self._replace(features=self.features._replace(asked=pairs))


class HeldOut(NamedTuple):
    """The examples as a fit that lacked each would answer them."""

    examples: Sequence[Example]
    folds: np.ndarray
    logits: Sequence[np.ndarray] | np.ndarray
    trained: float = 0.0  # The share of the answer that comes from a term which they leave out


def examples_of(task: Task, labelled: LabelledItems) -> list[Example]:
    places: dict[tuple[str, str], int] = {}
    return [
        _example(task, item, label, places.setdefault((key_of(task, item), repr(label)), place))
        for item, label, place in zip(*labelled, strict=True)
    ]


def _example(task: Task, item: Item, label: Answer, place: int) -> Example:
    features = Features.of(task, item)
    features = features._replace(asked=range(count := len(features.pairs)))
    if by_text_alone(task):
        marked = np.zeros(count, bool)
        marked[task.positions(label)] = True
        classes = OnDemand(count, lambda n: ENTAILMENT if marked[n] else NOT_ENTAILMENT)
        return Example(features, classes, marked, place)
    targets = list(task.targets(item, label))
    if len(targets) != count or not set(targets) <= ALLOWED.keys():
        raise InputError(
            f"{type(task).__name__}.targets gave {targets} for {count} pairs; "
            f"return one of {', '.join(ALLOWED)} for each pair"
        )
    named = label_members(label) if task.multi_label else [label]
    return Example(features, targets, np.array([one in named for one in features.answers]), place)


def scored(model: FittedModel, examples: Sequence[Example]) -> list[Features]:
    """With the scores of the pairs that each asks about. All must be readable."""
    found = []
    for example, one in zip(
        examples, model.score_pairs([e.features for e in examples]), strict=True
    ):
        if isinstance(one, InputError):
            raise ItemError(example.place, str(one))
        found.append(one)
    return found


def answers_taught(examples: Sequence[Example]) -> set[int]:
    return {int(answer) for one in examples for answer in np.flatnonzero(one.right)}


def solvable(
    task: Task, examples: Sequence[Example], seed: int, most: int | None = None, probed: bool = True
) -> list[int]:
    """The places of as many as can be solved for, drawn from each right answer in turn."""
    # A user's task may train on a label that is none of its answers.
    usable = [n for n, one in enumerate(examples) if task.multi_label or one.right.any()]
    turns: Counter[int] = Counter()
    turn = {}
    for index in np.random.default_rng(seed).permutation(usable).tolist():
        answer = int(examples[index].right.argmax())
        turn[index] = turns[answer] = turns[answer] + 1
    order = sorted(turn, key=turn.__getitem__)[:most]
    rows = np.cumsum([len(examples[index].right) * probed for index in order])
    kept = sorted(order[: np.searchsorted(rows, MOST_ROWS, "right")])
    if probed and len(kept) < len(usable):
        notices.warning("the probe takes %d of the %d examples, its limit", len(kept), len(usable))
    return kept


def stored(examples: Sequence[Example], labels: Sequence[Answer], seed: int) -> list[StoredExample]:
    kept = []
    for index in sorted(np.random.default_rng(seed).permutation(len(examples))[:_MOST_STORED]):
        features, targets, *_ = examples[index]
        pair = features.pairs[next((n for n, one in enumerate(targets) if one == ENTAILMENT), 0)]
        item = features.item if len(examples) <= _MOST_STORED else None
        kept.append(StoredExample(pair.premise, pair.hypothesis, json_label(labels[index]), item))
    return kept


def json_label(label: Answer) -> Answer:
    """As JSON can hold it. A user's task may have any object for an answer."""
    label = plain(label)
    return label if isinstance(label, str | int | float | list) else str(label)
