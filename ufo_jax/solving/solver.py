"""Items → pairs → scores → answers."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufo_jax.data.windows import Reading
from ufo_jax.errors import InputError, ItemError
from ufo_jax.runtime.scoring import PairScore, Scorer
from ufo_jax.solving.blend import Blend, combine
from ufo_jax.solving.calibration import log_softmax
from ufo_jax.solving.text_prototypes import Embedding
from ufo_jax.tasks.base import Pair, Task, entailment_log_odds

CHUNK_ITEMS = 256  # Scored together: enough to pack well, few enough to bound memory.
_CHUNK_CHARACTERS = 1_000_000


class Remembered(NamedTuple):
    """A training example, as `--explain` shows it."""

    premise: str
    hypothesis: str
    label: Any


class Judgement(NamedTuple):
    """`asked` says which of the task's pairs were scored; with a shortlist, not all are."""

    answers: Sequence[Any]
    logits: np.ndarray
    asked: Sequence[int]
    pairs: Sequence[Pair]
    scores: Sequence[PairScore]
    embedding: Embedding | None = None

    @property
    def truncated(self) -> bool:
        unread = self.embedding is not None and self.embedding.truncated
        return unread or any(score.truncated for score in self.scores)

    @property
    def log_probs(self) -> np.ndarray:
        return np.array([score.log_probs for score in self.scores]).reshape(-1, 3)


@dataclasses.dataclass(frozen=True, eq=False)
class Solver:
    """A task and all that answers it. `scale` is the inverse of the calibrated temperature."""

    task: Task
    scorer: Scorer
    scale: float = 1.0
    blend: Blend | None = None
    memory: Sequence[Remembered] = ()

    @property
    def multi_label(self) -> bool:
        return getattr(self.task, "multi_label", False)

    def probabilities(self, judgement: Judgement) -> np.ndarray:
        if self.multi_label:
            return np.exp(-np.logaddexp(0, -judgement.logits))
        return np.exp(log_softmax(judgement.logits))

    def judge(self, items: Sequence[Any]) -> Iterator[Judgement | InputError]:
        """One result an item, in order. An unusable item gives its error, and the rest go on."""
        chunk: list[tuple[Any, list[Pair] | InputError]] = []
        load = 0
        for item in items:
            try:
                pairs = task_pairs(self.task, item)
                chunk.append((item, pairs))
                scored = pairs[: self.blend.shortlist_size] if self.blend else pairs
                load += sum(len(pair.premise) + len(pair.hypothesis) for pair in scored)
            except InputError as error:
                chunk.append((item, error))
            if len(chunk) == CHUNK_ITEMS or load > _CHUNK_CHARACTERS:
                yield from self._judge_together(chunk)
                chunk, load = [], 0
        yield from self._judge_together(chunk)

    def _judge_together(
        self, chunk: Sequence[tuple[Any, list[Pair] | InputError]]
    ) -> Iterator[Judgement | InputError]:
        usable = [pairs for _, pairs in chunk if isinstance(pairs, list)]
        asked: list[Sequence[int]] = [range(len(pairs)) for pairs in usable]
        embeddings: Sequence[Embedding | None] = [None] * len(usable)
        if blend := self.blend:
            embeddings = found = blend.encoder.embed([pairs[0].premise for pairs in usable])
            asked = [
                blend.shortlist(blend.prototypes.similarity(one.windows)).tolist() for one in found
            ]
        groups = [[pairs[i] for i in some] for pairs, some in zip(usable, asked, strict=True)]
        results = zip(asked, groups, score_groups(self.scorer, groups), embeddings, strict=True)
        for item, pairs in chunk:
            if isinstance(pairs, InputError):
                yield pairs
                continue
            indices, group, scores, embedding = next(results)
            if isinstance(scores, InputError):
                yield scores
                continue
            answers = self.task.answers(item)
            draft = Judgement(answers, np.zeros(0), indices, group, scores, embedding)
            yield draft._replace(logits=self._logits(item, draft))

    def judge_all(self, items: Sequence[Any]) -> Iterator[Judgement]:
        """Like `judge`, where every item must be usable."""
        for index, result in enumerate(self.judge(items)):
            if isinstance(result, InputError):
                raise ItemError(index, str(result))
            yield result

    def _logits(self, item: Any, judgement: Judgement) -> np.ndarray:
        if self.blend and judgement.embedding:
            log_odds = self.scale * entailment_log_odds(judgement.log_probs)
            return combine(
                self.blend.weights,
                self.blend.spread(np.array(judgement.asked, int), log_odds),
                self.blend.prototypes.similarity(judgement.embedding.windows),
            )
        return self.scale * task_scores(self.task, item, judgement.log_probs)


def task_pairs(task: Task, item: Any) -> list[Pair]:
    pairs = list(task.pairs(item))
    for pair in pairs or [None]:  # type: ignore[list-item]
        if not isinstance(pair, Sequence) or isinstance(pair, str) or len(pair) < 2:
            raise InputError(
                f"{type(task).__name__}.pairs gave {pair!r}; return a list of one or more "
                "Pair(premise, hypothesis)"
            )
        if not (isinstance(pair[0], str) and isinstance(pair[1], str)):
            raise InputError(f"a pair holds {pair[0]!r} and {pair[1]!r}; both must be text")
    return [pair if hasattr(pair, "premise") else Pair(*pair) for pair in pairs]


def task_scores(task: Task, item: Any, log_probs: np.ndarray) -> np.ndarray:
    scores = np.asarray(task.scores(item, log_probs), np.float64)
    if scores.shape != (len(task.answers(item)),) or not np.isfinite(scores).all():
        raise InputError(
            f"{type(task).__name__}.scores gave {scores} for {len(task.answers(item))} answers; "
            "return one finite number for each answer"
        )
    return scores


def score_groups(
    scorer: Scorer, groups: Sequence[Sequence[Pair]]
) -> list[list[PairScore] | InputError]:
    """Score several items' pairs in one pass. An item that cannot be read gives its error."""
    read: list[list[Reading] | InputError] = []
    for pairs in groups:
        try:
            read.append(scorer.read(pairs))
        except ItemError as error:
            read.append(InputError(error.reason))
    good = [(pairs, one) for pairs, one in zip(groups, read, strict=True) if isinstance(one, list)]
    scores = iter(
        scorer.score(
            [pair for pairs, _ in good for pair in pairs],
            [reading for _, readings in good for reading in readings],
        )
    )
    return [[next(scores) for _ in one] if isinstance(one, list) else one for one in read]
