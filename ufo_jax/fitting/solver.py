"""A task and its predictor: items → judgements → the records that `predict` prints."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.fitting.review import Review
from ufo_jax.fitting.words import deciding_words
from ufo_jax.predictors.base import Json, Judgement, Predictor, Query, Remembered
from ufo_jax.predictors.blend import BlendPredictor
from ufo_jax.predictors.calibration import probabilities
from ufo_jax.predictors.text_prototypes import PrototypePredictor
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import Answer, Item, Pair, Task, task_name
from ufo_jax.tasks.classification import by_text_alone
from ufo_jax.tasks.items import plain
from ufo_jax.text.language import looks_foreign

CHUNK_ITEMS = 256  # Scored together: enough to pack well, few enough to bound memory.
_CHUNK_CHARACTERS = 1_000_000
_NEAREST = 3
_COMPARED = 512  # The most examples that an explanation compares an item with.

T = TypeVar("T")


class OnDemand(Sequence[T]):
    """With thousands of labels, a pair for each label of each example would fill the memory."""

    def __init__(self, size: int, make: Callable[[int], T]) -> None:
        self._indices, self._make = range(size), make

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        chosen = self._indices[index]
        return list(map(self._make, chosen)) if isinstance(index, slice) else self._make(chosen)


@dataclasses.dataclass(eq=False)
class Solver:
    task: Task
    predictor: Predictor
    memory: Sequence[Remembered] = ()
    told_of_language: bool = False
    review: Review | None = None

    @property
    def prototypes(self) -> PrototypePredictor | None:
        own = self.predictor
        if isinstance(own, BlendPredictor):
            return own.prototypes
        return own if isinstance(own, PrototypePredictor) else None

    def without_examples(self) -> "Solver":
        """Nor the unlabelled texts' vectors, from which much of a text can be recovered."""
        predictor = self.predictor
        if self.prototypes:
            bare = dataclasses.replace(self.prototypes, unlabelled=None)
            is_blend = isinstance(predictor, BlendPredictor)
            predictor = dataclasses.replace(predictor, prototypes=bare) if is_blend else bare  # type: ignore[type-var]
        review = self.review and self.review._replace(doubtful=[])  # An answer may be a text.
        return dataclasses.replace(self, predictor=predictor, memory=(), review=review)

    def check_language(self, texts: Sequence[str]) -> None:
        """Say once if an English model is given another language."""
        scorer, encoder = self.predictor.models
        reader = scorer or encoder
        if self.told_of_language or not reader or reader.runner.backbone.tokenizer.multilingual:
            return
        if looks_foreign(texts):
            self.told_of_language = True
            notices.warning(
                "these texts do not look like English, which may be all that %s knows; for other "
                "languages use --model multilingual (model='multilingual')",
                reader.runner.backbone.location.name,
            )

    def judge(self, items: Sequence[Item]) -> Iterator[Judgement | InputError]:
        """One result an item, in order. An unusable item gives its error, and the rest go on."""
        chunk: list[Query | InputError] = []
        load = 0
        for item in items:
            try:
                pairs = pairs_of(self.task, item)
                chunk.append(Query(item, pairs))
                scored = pairs[: self.predictor.most_pairs]
                load += sum(len(pair.premise) + len(pair.hypothesis) for pair in scored)
            except InputError as error:
                chunk.append(error)
            if len(chunk) == CHUNK_ITEMS or load > _CHUNK_CHARACTERS:
                yield from self._judge_together(chunk)
                chunk, load = [], 0
        yield from self._judge_together(chunk)

    def _judge_together(self, chunk: list[Query | InputError]) -> Iterator[Judgement | InputError]:
        usable = [query for query in chunk if isinstance(query, Query)]
        self.check_language([query.pairs[0].premise for query in usable])
        results = iter(self.predictor.judge(self.task, usable) if usable else ())
        return (next(results) if isinstance(query, Query) else query for query in chunk)

    def judge_all(self, items: Sequence[Item]) -> Iterator[Judgement]:
        """Like `judge`, where every item must be usable."""
        for index, result in enumerate(self.judge(items)):
            if isinstance(result, InputError):
                raise ItemError(index, str(result))
            yield result

    def probabilities(self, judgement: Judgement) -> np.ndarray:
        # In float32 they would miss a sum of 1 by more than scikit-learn's metrics allow.
        return probabilities(judgement.logits.astype(np.float64), self.task.multi_label)

    def record(self, judgement: Judgement, min_confidence: float = 0.0) -> Json:
        """With several labels a text, the confidence is that of the whole set being right."""
        probabilities = self.probabilities(judgement)
        scores: dict[Answer, float] = {}
        for answer, probability in zip(judgement.answers, probabilities.tolist(), strict=True):
            scores[plain(answer)] = scores.get(plain(answer), 0.0) + probability
        label: Answer
        if self.task.multi_label:
            label = [answer for answer, probability in scores.items() if probability > 0.5]
            confidence = float(np.maximum(probabilities, 1 - probabilities).prod())
        else:
            label = plain(judgement.answers[int(probabilities.argmax())])
            confidence = scores[label]
        return {
            "label": label if confidence >= min_confidence else None,
            "confidence": confidence,
            "scores": scores,
            "truncated": judgement.truncated,
            **self.task.extra_fields(probabilities),
        }

    @functools.cached_property
    def example_vectors(self) -> np.ndarray:
        return self.predictor.locate_examples(self.memory)

    @functools.cached_property
    def _compared(self) -> "Solver":
        if len(self.memory) <= _COMPARED:
            return self
        return dataclasses.replace(self, memory=self.memory[:: 1 + len(self.memory) // _COMPARED])

    def explain(self, item: Item, judgement: Judgement) -> Json:
        nearest, words = [], {}
        if self.memory:
            similarity = self._compared.example_vectors @ self.predictor.locate(judgement)
            for index in np.argsort(-similarity, kind="stable")[:_NEAREST]:
                shown = self._compared.memory[index]._asdict()
                del shown["item"]
                nearest.append(shown | {"similarity": float(similarity[index])})
        if isinstance(self.task, Classification):
            query = Query(item, pairs_of(self.task, item))
            if isinstance(blend := self.predictor, BlendPredictor) and not judgement.scores:
                # The answer did not need entailment, but its opinion is part of the evidence.
                (asked,) = dataclasses.replace(blend, reach=None).judge(self.task, [query])
                if isinstance(asked, Judgement):
                    judgement = asked._replace(logits=judgement.logits)
            words = {"words": deciding_words(self.task, self.predictor, query, judgement)}
        return self.predictor.explain(judgement) | words | {"nearest_examples": nearest}


def pairs_of(task: Task, item: Item) -> Sequence[Pair]:
    if not by_text_alone(task):
        return task_pairs(task, item)
    text, hypotheses = task.text(item), task.hypotheses
    return OnDemand(len(hypotheses), lambda n: Pair(text, hypotheses[n]))


def task_pairs(task: Task, item: Item) -> list[Pair]:
    pairs = list(task.pairs(item))
    for pair in pairs or [None]:  # type: ignore[list-item]
        if not isinstance(pair, Sequence) or isinstance(pair, str) or len(pair) < 2:
            raise InputError(
                f"{task_name(task)}.pairs gave {pair!r}; return a list of one or more "
                "Pair(premise, hypothesis)"
            )
        if not (isinstance(pair[0], str) and isinstance(pair[1], str)):
            raise InputError(f"a pair holds {pair[0]!r} and {pair[1]!r}; both must be text")
    return [pair if hasattr(pair, "premise") else Pair(*pair) for pair in pairs]
