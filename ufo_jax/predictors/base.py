"""What a way of predicting must supply."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from ufo_jax.data.episodes import Pool
from ufo_jax.errors import InputError
from ufo_jax.models.backbone import Role
from ufo_jax.models.family import Params
from ufo_jax.runtime.runner import Runner
from ufo_jax.runtime.scoring import PairScore, Scorer
from ufo_jax.runtime.sentences import Embedding, SentenceEncoder
from ufo_jax.tasks.base import Answer, Item, Pair, Task
from ufo_jax.tasks.items import plain

Json = dict[str, Any]


class Query(NamedTuple):
    item: Item
    pairs: Sequence[Pair]


class Lesson(NamedTuple):
    """One example as entailment. `place` is its index in what the user gave."""

    item: Item
    pairs: Sequence[Pair]
    targets: Sequence[str]
    right: np.ndarray  # For each answer
    place: int


class Teaching(NamedTuple):
    """How to fit. `train` fine-tunes a scorer on labelled pairs; None leaves it as it is.

    Without `weigh`, the trained model answers alone, as in the paper.
    """

    train: Callable[[Scorer, Pool], Scorer] | None
    weigh: bool
    seed: int
    unlabelled: Sequence[Query] = ()


class Remembered(NamedTuple):
    """A training example, as `--explain` shows it. With its `item` it can be fitted again."""

    premise: str
    hypothesis: str
    label: Answer
    item: Item = None


class Judgement(NamedTuple):
    """`asked` says which of the task's pairs were scored; with a shortlist, not all are."""

    answers: Sequence[Answer]
    logits: np.ndarray
    asked: Sequence[int] = ()
    pairs: Sequence[Pair] = ()
    scores: Sequence[PairScore] = ()
    embedding: Embedding | None = None
    source_share: float | None = None  # Of what set the answers apart; the rest is the examples'.

    @property
    def truncated(self) -> bool:
        unread = self.embedding is not None and self.embedding.truncated
        return unread or any(score.truncated for score in self.scores)

    @property
    def log_probs(self) -> np.ndarray:
        return np.array([score.log_probs for score in self.scores]).reshape(-1, 3)


class Saved(NamedTuple):
    """A predictor's fields of the manifest, and its arrays."""

    fields: Json
    arrays: Params


class Models(NamedTuple):
    scorer: Scorer | None = None
    encoder: SentenceEncoder | None = None


class Opener(Protocol):
    """Opens the base model that `identify` described, and checks that it is the same."""

    def __call__(self, identity: Json, role: Role) -> Runner: ...


class Predictor(Protocol):
    """Immutable. `saving.PREDICTORS` lists those that a saved model may hold."""

    name: ClassVar[str]

    @property
    def most_pairs(self) -> int | None:
        """How many of an item's pairs it reads at most; None is all."""

    @property
    def models(self) -> Models:
        """The pretrained models that it runs."""

    def fit(self, task: Task, lessons: Sequence[Lesson], teaching: Teaching) -> Self:
        """A copy that has learnt the lessons. It is called on a zero-shot predictor."""

    def judge(self, task: Task, queries: Sequence[Query]) -> Sequence[Judgement | InputError]:
        """One result a query. One that cannot be read gives its error, and the rest go on."""

    def explain(self, judgement: Judgement) -> Json:
        """Its fields of `--explain`."""

    def locate(self, judgement: Judgement) -> np.ndarray:
        """A unit vector, near to those of similar examples."""

    def locate_examples(self, examples: Sequence[Remembered]) -> np.ndarray:
        """[N, D], comparable with what `locate` gives."""

    def saved(self) -> Saved: ...

    @classmethod
    def restore(cls, task: Task, saved: Saved, opener: Opener) -> Self: ...


def source_share(model: np.ndarray, examples: np.ndarray, multi_label: bool) -> float:
    """How much of what sets the answers apart is the first of these two terms of their logits."""
    size = np.linalg.norm if multi_label else np.std
    return float(size(model) / max(size(model) + size(examples), 1e-12))


def json_label(label: Answer) -> Answer:
    """As JSON can hold it. A user's task may have any object for an answer."""
    label = plain(label)
    return label if isinstance(label, str | int | float | list) else str(label)


def identify(runner: Runner) -> Json:
    name, revision, _ = runner.backbone.location
    return {"name": name, "revision": revision, "fingerprint": runner.backbone.fingerprint}
