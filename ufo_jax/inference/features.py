"""What the encoders made of one item. Terms turn it into logits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.windows import cut_pairs
from ufo_jax.errors import InputError
from ufo_jax.inference.scorer import PairScore, Scorer
from ufo_jax.inference.sentences import Embedding
from ufo_jax.inference.word_states import WordStates
from ufo_jax.tasks.base import Answer, Item, Pair, Task
from ufo_jax.tasks.pairs import pairs_of
from ufo_jax.tasks.relation import links_of


class LinkMeans(NamedTuple):
    """Of the words from a relation's head to its tail."""

    means: np.ndarray  # [T, 2, D]
    backwards: bool


class Features(NamedTuple):
    """The fields after `pairs` are filled in as far as the model's terms read them."""

    item: Item
    answers: Sequence[Answer]
    pairs: Sequence[Pair]
    embedding: Embedding | None = None  # Of the text alone
    asked: Sequence[int] = ()  # The pairs that were scored; with a shortlist, not all are.
    scores: Sequence[PairScore] = ()  # Theirs
    task_scores: np.ndarray | None = None  # What those say of each answer
    link: LinkMeans | None = None
    similarity: np.ndarray | None = None  # Of each scored pair's two texts
    words: WordStates | None = None  # In extraction, of one window

    @classmethod
    def of(cls, task: Task, item: Item) -> "Features":
        pairs = pairs_of(task, item)
        return cls(item, task.answers(item), pairs)

    @property
    def truncated(self) -> bool:
        unread = self.embedding is not None and self.embedding.truncated
        return unread or any(score.truncated for score in self.scores)

    @property
    def log_probs(self) -> np.ndarray:
        return np.array([score.log_probs for score in self.scores]).reshape(-1, 3)


def task_scores(task: Task, features: Features) -> np.ndarray:
    """One logit for each answer, from the scores of all of the item's pairs."""
    logits = np.asarray(task.scores(features.item, features.log_probs), np.float64)
    if logits.shape != (len(features.answers),) or not np.isfinite(logits).all():
        raise InputError(
            f"{type(task).__name__}.scores gave {logits} for {len(features.answers)} answers; "
            "return one finite number for each answer"
        )
    return logits


def with_links(task: Task, scorer: Scorer, batch: Sequence[Features]) -> list[Features]:
    """Only a relation has a link. It is paired with itself, in one more short pass."""
    if not (links := links_of(task, [one.item for one in batch])):
        return list(batch)
    pairs = [Pair(link.words, link.words) for link in links]
    readings = cut_pairs(scorer.encoder.tokenizer, pairs, scorer.max_length)
    found = scorer.encoder.encode_pairs([reading.sequences[0] for reading in readings])
    return [
        one._replace(link=LinkMeans(means, link.backwards))
        for one, means, link in zip(batch, found.means, links, strict=True)
    ]


def with_similarity(scorer: Scorer, batch: Sequence[Features]) -> list[Features]:
    """[pairs, 3]: the two texts' cosine, and the share of each one's tokens that the other has."""
    reader = scorer.search.encoder if scorer.search else None
    assert reader
    pairs = [
        (score.passage, one.pairs[n].hypothesis)
        for one in batch
        for n, score in zip(one.asked, one.scores, strict=True)
    ]
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    vectors = dict(zip(texts, reader.vectors(texts), strict=True))
    tokens = dict(zip(texts, map(set, reader.encoder.tokenizer.encode(texts)), strict=True))
    rows = (
        [
            vectors[a] @ vectors[b],
            *(len(tokens[a] & tokens[b]) / max(len(tokens[x]), 1) for x in (a, b)),
        ]
        for a, b in pairs
    )
    return [one._replace(similarity=np.array([next(rows) for _ in one.asked])) for one in batch]
