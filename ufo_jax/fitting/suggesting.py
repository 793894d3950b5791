"""What to label next: items that the model is unsure of, and that stand for many others."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.supervision import random_key
from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.decoding import Candidate
from ufo_jax.inference.extraction import Proposal, propose
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.shortlist import margin
from ufo_jax.progress import progress_bar
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_embedder, stored_model
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.base import Item, Task
from ufo_jax.tasks.items import read_fields, read_text
from ufo_jax.tasks.labels import key_of_texts, label_key
from ufo_jax.tasks.pairs import key_of, texts_of

MOST_CANDIDATES = 2000
_RUN = 5  # Characters. Any two long texts share most of their shorter runs.
_NEAR_COPY = 0.5  # The share of their runs that two texts have in common
_BAR_FROM_ITEMS = 100
_SUGGESTED = "suggested"

Asked = Sequence[str]


class Coverage:
    """Facility location: in turn, the item that brings the most doubt nearer to a known one."""

    def __init__(
        self, vectors: np.ndarray, doubts: np.ndarray, labelled: np.ndarray | None = None
    ) -> None:
        """`vectors` [N, D] and `doubts` [N] are of the items, and `labelled` is [M, D]."""
        centre = vectors.mean(0)
        vectors, self._doubts = unit(vectors - centre), doubts.astype(np.float32)
        known = vectors[:0] if labelled is None else unit(labelled - centre)
        self._nearness = np.maximum(vectors @ vectors.T, 0) ** 2
        self._covered = (known @ vectors.T).max(0, initial=0) ** 2
        self.open = np.ones(len(vectors), bool)

    def take_best(self) -> int | None:
        if not self.open.any():
            return None
        gains = self._doubts * (np.maximum(self._nearness - self._covered, 0) @ self._doubts)
        best = int(np.where(self.open, gains, -1).argmax())
        self._covered, self.open[best] = np.maximum(self._covered, self._nearness[best]), False
        return best

    def rule_out(self, places: Sequence[int]) -> None:
        self.open[places], self._covered[places] = False, 1


def suggest(
    model: FittedModel, items: Sequence[Item], store: FeatureStore, count: int, seed: int, bar: bool
) -> list[int]:
    """Indices of `items`, best first."""
    task = model.task
    fitted = [_asked(task, example.item) or [example.premise] for example in model.examples]
    asked = _candidates([_asked(task, item) for item in items], fitted, seed)
    # The prototypes are unsure of the same texts as the blend, and several times faster.
    model = stored_model(model.without_entailment(), store)
    found = {}
    with progress_bar(_bar_name(bar, asked), len(asked)) as shown:
        for index, reading in zip(asked, _readings(model, [items[n] for n in asked]), strict=True):
            if reading:
                found[index] = reading
            shown.update()
    vectors, doubts = ([reading[part] for reading in found.values()] for part in (0, 1))
    chosen = _choose({n: asked[n] for n in found}, np.array(vectors), np.array(doubts), count)
    for index in chosen if 2 * len(chosen) < len(found) else ():  # Most of a file is no selection.
        store.put(_SUGGESTED, key_of_texts(asked[index]).encode(errors="replace"), np.ones(1))
    return chosen


def suggested_places(task: Task, labelled: LabelledItems, store: FeatureStore) -> set[int]:
    """Of the examples that `suggest` chose."""
    keys = (key_of(task, item).encode(errors="replace") for item in labelled.items)
    marks = (store.get(_SUGGESTED, key) for key in keys)
    return {place for place, mark in zip(labelled.places, marks, strict=True) if mark is not None}


def _readings(model: FittedModel, items: Sequence[Item]) -> Iterator[tuple[Any, float] | None]:
    """Each usable item's vector, and how far the model doubts its answer."""
    extracts = isinstance(model.task, Extraction)
    for found in propose(model, items) if extracts else model.predict(items):
        if isinstance(found, Proposal):
            yield found.vector, span_doubt(found.candidates)
        elif isinstance(found, Prediction):
            doubt = answer_doubts(model.probabilities(found.logits), model.task.multi_label)
            yield _vector(found.features), float(doubt)
        else:
            yield None


def suggest_first(
    encoder: SentenceEncoder,
    items: Sequence[Item],
    store: FeatureStore,
    count: int,
    seed: int,
    bar: bool,
) -> list[int]:
    """With no labels yet, every text is as doubtful as another."""
    asked = _candidates([_text(item) for item in items], [], seed)
    encoder = stored_embedder(encoder, store)
    vectors = encoder.vectors([texts[0] for texts in asked.values()], _bar_name(bar, asked))
    return _choose(asked, vectors, np.ones(len(asked)), count)


def _choose(
    asked: dict[int, Asked], vectors: np.ndarray, doubts: np.ndarray, count: int
) -> list[int]:
    indices = list(asked)
    chosen: list[int] = []
    runs = [[character_runs(text) for text in texts] for texts in asked.values()]
    coverage = Coverage(vectors, doubts) if indices else None
    while coverage and len(chosen) < count and (best := coverage.take_best()) is not None:
        chosen.append(indices[best])
        still_open = np.flatnonzero(coverage.open).tolist()
        coverage.rule_out([n for n in still_open if are_near_copies(runs[best], runs[n])])
    if len(chosen) < count:
        notices.warning(
            "%d of the %d asked for: the other rows are unusable, examples already, or near-copies",
            *(len(chosen), count),
        )
    return chosen


def _candidates(asked: Sequence[Asked], fitted: Sequence[Asked], seed: int) -> dict[int, Asked]:
    seen, new = {key_of_texts(texts) for texts in fitted} | {""}, {}
    for index, texts in enumerate(asked):
        if (key := key_of_texts(texts)) not in seen:
            seen.add(key)
            new[index] = texts
    if len(new) <= MOST_CANDIDATES:
        return new
    notices.warning("choosing among %d of %d rows, drawn at random", MOST_CANDIDATES, len(new))
    drawn = sorted(new, key=lambda index: random_key(key_of_texts(new[index]), seed))
    return {index: new[index] for index in sorted(drawn[:MOST_CANDIDATES])}


def _asked(task: Task, item: Item) -> Asked:
    try:
        return [] if item is None else texts_of(task, item)
    except InputError:
        return []


def _text(item: Item) -> Asked:
    try:
        return [read_text(read_fields(item, ("text",), ("head", "tail")), "text")]
    except InputError:
        return []


def _bar_name(bar: bool, asked: dict[int, Asked]) -> str | None:
    return "reading" if bar and len(asked) >= _BAR_FROM_ITEMS else None


def _vector(features: Features) -> np.ndarray:
    if features.embedding:
        return features.embedding.vector
    return np.mean([score.means for score in features.scores], 0).ravel()


def answer_doubts(probabilities: np.ndarray, multi_label: bool) -> np.ndarray:
    """[..., answers] → 1 less the lead of the likeliest answer over the next."""
    return 1 - margin(2 * probabilities - 1 if multi_label else probabilities, multi_label)


def span_doubt(candidates: Sequence[Candidate]) -> float:
    """The chance that some candidate is wrongly taken or left."""
    return float(1 - np.prod([max(span.probability, 1 - span.probability) for span in candidates]))


def character_runs(text: str) -> set[str]:
    text = f" {label_key(text)} "
    return {text[n : n + _RUN] for n in range(max(1, len(text) - _RUN + 1))}


def are_near_copies(first: Sequence[set[str]], second: Sequence[set[str]]) -> bool:
    """A shared story, or a shared claim, does not make two items copies: all must be alike."""
    return len(first) == len(second) and all(
        len(a & b) >= _NEAR_COPY * len(a | b) for a, b in zip(first, second, strict=True)
    )
