"""A fitted model, and the path from items to logits."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.inference.arithmetic import probabilities, unit
from ufo_jax.inference.encoder import Checkpoint
from ufo_jax.inference.familiarity import Familiarity
from ufo_jax.inference.features import Features, task_scores, with_links, with_similarity
from ufo_jax.inference.records import Review, StoredExample, Unlabelled
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.shortlist import Shift, Shortlist
from ufo_jax.inference.terms.base import Term, Weights, weighted_sum
from ufo_jax.tasks import Entailment
from ufo_jax.tasks.base import Claim, Item, Pair, Task
from ufo_jax.text.language import looks_foreign

CHUNK_ITEMS = 256  # Scored together: enough to pack well, few enough to bound memory.
_CHUNK_CHARACTERS = 1_000_000
T = TypeVar("T")


def chunks(values: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, CHUNK_ITEMS)):
        yield chunk


class Prediction(NamedTuple):
    features: Features
    terms: Mapping[str, np.ndarray]  # Each term's logits, before its weight
    logits: np.ndarray


@dataclasses.dataclass(eq=False)
class FittedModel:
    """Named terms, their weights, and the encoders that they read. Zero-shot is one too.

    Attributes:
        scorer: reads pairs. A fast model has none, and `teacher` names the one that it had.
        embedder: reads a text alone.
        fitted: whether it has learnt from examples, whether or not it still holds them.
        mix: the share of each fixed answer that its logits expect; None is an even mix.
    """

    task: Task
    terms: Mapping[str, Term]
    weights: Weights
    scorer: Scorer | None = None
    embedder: SentenceEncoder | None = None
    shortlist: Shortlist | None = None
    teacher: Checkpoint | None = None
    fitted: bool = False
    familiarity: Familiarity | None = None
    examples: Sequence[StoredExample] = ()
    unlabelled: Unlabelled | None = None
    review: Review | None = None
    told_of_language: bool = False
    mix: np.ndarray | None = None

    def predict(
        self, items: Sequence[Item], *, lean: bool = False, shift: Shift = 0.0
    ) -> Iterator[Prediction | InputError]:
        """One result an item, in order. An unusable item gives its error, and the rest go on.

        If `lean`, its features may lack what familiarity and explanations read, and no term does.
        `shift` says which texts will be close under a decision rule. The logits do not include it.
        """
        most_pairs = self.shortlist.size if self.shortlist else None if self.scorer else 1
        chunk: list[Features | InputError] = []
        load = 0
        for item in items:
            try:
                chunk.append(features := Features.of(self.task, item))
                load += sum(len(pair[0]) + len(pair[1]) for pair in features.pairs[:most_pairs])
            except InputError as error:
                chunk.append(error)
            if len(chunk) == CHUNK_ITEMS or load > _CHUNK_CHARACTERS:
                yield from self._predict_chunk(chunk, lean, shift)
                chunk, load = [], 0
        yield from self._predict_chunk(chunk, lean, shift)

    def predict_all(self, items: Sequence[Item], shift: Shift = 0.0) -> Iterator[Prediction]:
        """Like `predict`, where every item must be usable."""
        for index, result in enumerate(self.predict(items, shift=shift)):
            if isinstance(result, InputError):
                raise ItemError(index, str(result))
            yield result

    def _predict_chunk(
        self, chunk: list[Features | InputError], lean: bool, shift: Shift
    ) -> Iterator[Prediction | InputError]:
        usable = [row for row in chunk if isinstance(row, Features)]
        self.check_language([row.pairs[0].premise for row in usable])
        results = iter(self.predict_batch(usable, lean=lean, shift=shift) if usable else ())
        return (next(results) if isinstance(row, Features) else row for row in chunk)

    def predict_batch(
        self, batch: Sequence[Features], *, lean: bool = False, shift: Shift = 0.0
    ) -> list[Prediction | InputError]:
        """First the terms that read a text alone, and then those that read its pairs."""
        if self.task.needs_examples() and not self.fitted:
            notices.warning("zero-shot, these labels all score alike; only a fit tells them apart")
        if self.embedder:
            texts = [row.pairs[0].premise for row in batch]
            found = self.embedder.embed(texts, frozen=not lean or self._reads("text"))
            batch = [row._replace(embedding=new) for row, new in zip(batch, found, strict=True)]
        early, shortlist = self._term_logits(batch, of_pairs=False), self.shortlist
        results: dict[int, Prediction | InputError] = {}
        waiting = {}
        for index, (row, logits) in enumerate(zip(batch, early, strict=True)):
            asked: Sequence[int] | None = range(len(row.pairs)) if self.scorer else None
            if shortlist:
                asked = shortlist.asked(self.task, logits, self.weights, shift)
            if asked is None:
                weights = shortlist.weights if shortlist else self.weights
                results[index] = Prediction(row, logits, weighted_sum(weights, logits))
            else:
                waiting[index] = row._replace(asked=asked)
        scored = dict(zip(waiting, self.score_pairs(list(waiting.values())), strict=True))
        read = {index: row for index, row in scored.items() if isinstance(row, Features)}
        if self.scorer and self._reads("similarity"):
            read = dict(zip(read, with_similarity(self.scorer, list(read.values())), strict=True))
        late = self._term_logits(list(read.values()), of_pairs=True)
        for (index, row), logits in zip(read.items(), late, strict=True):
            logits |= early[index]
            results[index] = Prediction(row, logits, weighted_sum(self.weights, logits))
        results |= {index: row for index, row in scored.items() if isinstance(row, InputError)}
        return [results[index] for index in range(len(batch))]

    def score_pairs(self, batch: Sequence[Features]) -> list[Features | InputError]:
        """Each item with the scores of the pairs that it has as `asked`."""
        if not batch:
            return []
        assert self.scorer
        if self._reads("link"):
            batch = with_links(self.task, self.scorer, batch)
        found = self.scorer.score_groups([[row.pairs[n] for n in row.asked] for row in batch])
        of_answers = self.shortlist.task_scores if self.shortlist else task_scores
        results: list[Features | InputError] = []
        for row, scores in zip(batch, found, strict=True):
            if isinstance(scores, InputError):
                results.append(scores)
            else:
                row = row._replace(scores=scores)
                results.append(row._replace(task_scores=of_answers(self.task, row)))
        return results

    def _reads(self, feature: str) -> bool:
        return any(feature in term.reads for term in self.terms.values())

    def _term_logits(
        self, batch: Sequence[Features], *, of_pairs: bool
    ) -> list[dict[str, np.ndarray]]:
        found: list[dict[str, np.ndarray]] = [{} for _ in batch]
        for name, term in self.terms.items():
            if batch and ("pairs" in term.reads) == of_pairs:
                for row, logits in zip(found, term.logits(self.task, batch), strict=True):
                    row[name] = logits
        return found

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        # In float32 they would miss a sum of 1 by more than scikit-learn's metrics allow.
        return probabilities(logits.astype(np.float64), self.task.multi_label)

    def plus(self, terms: Mapping[str, Term]) -> "FittedModel":
        """With further terms that read no pair, which count in full at both stages."""
        shortlist, weights = self.shortlist, dict.fromkeys(terms, 1.0)
        return dataclasses.replace(
            self,
            terms={**self.terms, **terms},
            weights={**self.weights, **weights},
            shortlist=shortlist and shortlist._replace(weights={**shortlist.weights, **weights}),
        )

    def without_entailment(self) -> "FittedModel":
        """The fast model, where there is one: the terms that read the text alone."""
        if not (self.shortlist and self.scorer):
            return self
        weights, teacher = self.shortlist.weights, self.scorer.encoder.checkpoint
        terms = {name: self.terms[name] for name in weights}
        return dataclasses.replace(
            self, terms=terms, weights=weights, scorer=None, shortlist=None, teacher=teacher
        )

    @functools.cached_property
    def example_vectors(self) -> np.ndarray:
        """A unit vector for each stored example."""
        if self.embedder:
            return self.embedder.vectors([row.premise for row in self.examples])
        assert self.scorer
        pairs = [Pair(row.premise, row.hypothesis) for row in self.examples]
        claims = list(map(Claim.of, pairs)) if isinstance(self.task, Entailment) else pairs
        return unit(np.array([score.features for score in self.scorer.score(claims)]))

    def check_language(self, texts: Sequence[str]) -> None:
        """Say once if an English model is given another language."""
        reader = self.scorer or self.embedder
        if self.told_of_language or not reader or reader.encoder.tokenizer.multilingual:
            return
        if looks_foreign(texts):
            self.told_of_language = True
            notices.warning(
                "these texts do not look like English, which may be all that %s knows; for other "
                "languages use --model multilingual (model='multilingual')",
                reader.encoder.checkpoint.name,
            )
