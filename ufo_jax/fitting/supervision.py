"""Labelled items as a fit works with them: their pairs, their right answers and their folds."""

import hashlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.episodes import ALLOWED
from ufo_jax.errors import InputError
from ufo_jax.fitting.examples import LabelledItems, label_members
from ufo_jax.fitting.fitters import FOLDS, Labels
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import StoredExample
from ufo_jax.tasks.base import ENTAILMENT, NOT_ENTAILMENT, Answer, Task
from ufo_jax.tasks.classification import by_text_alone
from ufo_jax.tasks.items import plain
from ufo_jax.tasks.pairs import OnDemand, key_of


class Example(NamedTuple):
    features: Features
    label: Answer
    right: np.ndarray  # For each answer
    place: int  # Its index in what the user gave
    key: str  # The same for its copies
    lot: int  # Its `random_key`, by which samples and folds are drawn
    suggested: bool = False  # A model asked for it, so it is harder than real traffic.
    memorised: bool = False  # The sentence encoder was trained on it.

    @property
    def text(self) -> str:
        return self.features.pairs[0].premise

    def asking(self, pairs: Sequence[int]) -> "Example":
        return self._replace(features=self.features._replace(asked=pairs))


def examples_of(
    task: Task,
    labelled: LabelledItems,
    seed: int,
    previous: FittedModel | None = None,
    suggested: Collection[int] = (),
) -> list[Example]:
    """They keep what `previous` knows of them. `suggested` holds the places of further such."""
    marked = (
        (old for old in previous.examples if old.suggested or old.memorised) if previous else ()
    )
    known, examples = {key_of(task, old.item): old for old in marked}, []
    for item, label, place in zip(*labelled, strict=True):
        features = Features.of(task, item)
        features = features._replace(asked=range(len(features.pairs)))
        old = known.get(key := key_of(task, item))
        marks = place in suggested or bool(old and old.suggested), bool(old and old.memorised)
        right = _right(task, features, label)
        examples.append(Example(features, label, right, place, key, random_key(key, seed), *marks))
    return examples


def stored_labels(model: FittedModel) -> np.ndarray:
    """[examples, labels], of a classification."""
    rows = ((Features.of(model.task, row.item), row.label) for row in model.examples)
    return np.array([_right(model.task, *row) for row in rows], np.float32)


def _right(task: Task, features: Features, label: Answer) -> np.ndarray:
    if by_text_alone(task):
        marked = np.zeros(len(features.answers), bool)
        marked[task.positions(label)] = True
        return marked
    targets, count = list(task.targets(features.item, label)), len(features.pairs)
    if len(targets) != count or not set(targets) <= ALLOWED.keys():
        raise InputError(
            f"{type(task).__name__}.targets gave {targets} for {count} pairs; "
            f"return one of {', '.join(ALLOWED)} for each pair"
        )
    named = label_members(label) if task.multi_label else [label]
    return np.array([answer in named for answer in features.answers])


def pair_classes(task: Task, example: Example) -> Sequence[str]:
    """The class of entailment that each of its pairs has."""
    if not by_text_alone(task):
        return list(task.targets(example.features.item, example.label))
    right = example.right
    return OnDemand(len(right), lambda n: ENTAILMENT if right[n] else NOT_ENTAILMENT)


def labels_of(task: Task, examples: Sequence[Example]) -> Labels:
    """Each fold holds a share of every class, and all copies of an example.

    Leaving out one example alone would weaken only the right class, and make the model look worse
    than it is.
    """
    sizes, classes = np.array([len(row.right) for row in examples]), task.fixed_answers()
    offered = np.arange(sizes.max()) < sizes[:, None]
    right = np.zeros(offered.shape, np.float32)
    right[offered] = np.concatenate([row.right for row in examples])
    fixed = by_text_alone(task) or all(list(row.features.answers) == classes for row in examples)
    return Labels(right, offered, ranks_in_class(examples, fixed) % FOLDS, task.multi_label, fixed)


def ranks_in_class(examples: Sequence[Example], by_class: bool) -> np.ndarray:
    """Each example's rank within its class, in the order of their lots. Copies share one."""
    groups = (
        np.array([row.right.argmax() if row.right.any() else -1 for row in examples]) * by_class
    )
    drawn, ranks = lots_of(examples), np.zeros(len(examples), int)
    for group in np.unique(groups):
        ranks[groups == group] = np.unique(drawn[groups == group], return_inverse=True)[1]
    return ranks


def lots_of(examples: Sequence[Example]) -> np.ndarray:
    return np.array([row.lot for row in examples], np.uint64)


def random_key(key: str, seed: int) -> int:
    """A random number that depends on nothing else.

    So the rows' order changes no fit, and adding rows leaves most of a sample as it was.
    """
    text = f"{seed} {key}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


def as_stored(task: Task, example: Example) -> StoredExample:
    features = example.features
    if by_text_alone(task):
        pair = features.pairs[int(example.right.argmax())]
    else:
        entailed = pair_classes(task, example)
        pair = features.pairs[entailed.index(ENTAILMENT) if ENTAILMENT in entailed else 0]
    label, item = json_label(example.label), features.item
    return StoredExample(*pair[:2], label, item, example.suggested, example.memorised)


def json_label(label: Answer) -> Answer:
    """As JSON can hold it. A user's task may have any object for an answer."""
    label = plain(label)
    return label if isinstance(label, str | int | float | list | dict) else str(label)
