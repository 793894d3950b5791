"""Texts → candidate spans → the records of extraction.

A fitted model's tagger proposes and scores the spans. Without one, entailment judges phrases.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.windows import cut_pairs
from ufo_jax.errors import InputError
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decoding import Candidate, candidates, decode, log_odds
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import CHUNK_ITEMS, FittedModel
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.inference.terms.base import weighted_sum
from ufo_jax.inference.terms.tagger import TAGGER, Tagger
from ufo_jax.inference.word_states import word_states
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.base import Item, Pair, entailment_log_odds
from ufo_jax.tasks.extraction import SPAN
from ufo_jax.text.phrases import phrases
from ufo_jax.text.words import Word, joined, words_of

_CONTEXT_WORDS = 6  # On each side of a phrase, so that its cost does not grow with the text.
_PAIRS_AT_ONCE = 1024
_NO_LABEL = 4.0  # The logit that a label must rival. An NLI model agrees to most such claims.


class Proposal(NamedTuple):
    """What a model makes of one text."""

    text: str
    words: Sequence[Word]
    candidates: Sequence[Candidate]
    scores: np.ndarray  # The probabilities behind them: a row for each word, or for each phrase
    vector: np.ndarray | None = None  # The tagger's mean state of the words


def propose(model: FittedModel, items: Sequence[Item]) -> Iterator[Proposal | InputError]:
    """One result an item, in order. An unusable item gives its error, and the rest go on."""
    task = model.task
    assert isinstance(task, Extraction)
    for first in range(0, len(items), CHUNK_ITEMS):
        chunk = [_read(task, item) for item in items[first : first + CHUNK_ITEMS]]
        usable = [one for one in chunk if isinstance(one, Proposal)]
        model.check_language([one.text for one in usable])
        found = _tagged(model, usable) if TAGGER in model.terms else _entailed(model, task, usable)
        yield from (next(found) if isinstance(one, Proposal) else one for one in chunk)


def _read(task: Extraction, item: Item) -> Proposal | InputError:
    if isinstance(item, InputError):
        return item
    try:
        text = task.text(item)
    except InputError as error:
        return error
    if words := words_of(text):
        return Proposal(text, words, (), np.zeros(0))
    return InputError("the text has nothing visible; fill it in or leave the row out")


def _tagged(model: FittedModel, texts: Sequence[Proposal]) -> Iterator[Proposal]:
    assert model.scorer
    found = word_states(model.scorer, [one.words for one in texts])
    for index, runs in itertools.groupby(found, lambda one: one[0]):
        parts, sums = [], []
        for _, run in runs:
            batch = [Features(texts[index].text, (), (), words=run)]
            terms = {name: [*one.logits(model.task, batch)][0] for name, one in model.terms.items()}
            parts.append(weighted_sum(model.weights, terms))
            sums.append(run.states[1:-1, -1].sum(0))
        logits = np.concatenate(parts)  # Decoded whole, so that a span may cross a window's edge.
        yield texts[index]._replace(
            candidates=candidates(logits),
            scores=probabilities(logits, False),
            vector=np.sum(sums, 0) / len(logits),
        )


def _entailed(
    model: FittedModel, task: Extraction, texts: Sequence[Proposal]
) -> Iterator[Proposal]:
    places = [list(phrases(one.words)) for one in texts]
    pairs = (
        pair
        for one, own in zip(texts, places, strict=True)
        for place in own
        for pair in claims_about(task, one.words, *place)
    )
    odds = _entailment_odds(model, pairs)
    for one, own in zip(texts, places, strict=True):
        shape = len(own), len(task.claims)
        logits = np.fromiter(odds, float, shape[0] * shape[1]).reshape(shape)
        logits = np.pad(logits, ((0, 0), (0, 1)), constant_values=_NO_LABEL)
        scores = probabilities(logits, False)
        found = [
            Candidate(*place, int(row.argmax()), float(row.max()))
            for place, row in zip(own, scores[:, :-1], strict=True)
        ]
        yield one._replace(candidates=found, scores=scores)


def claims_about(task: Extraction, words: Sequence[Word], first: int, stop: int) -> list[Pair]:
    """For each label, the question whether these words are one."""
    premise = joined(words[max(0, first - _CONTEXT_WORDS) : stop + _CONTEXT_WORDS])
    return [Pair(premise, claim.replace(SPAN, joined(words[first:stop]))) for claim in task.claims]


def _entailment_odds(model: FittedModel, pairs: Iterator[Pair]) -> Iterator[float]:
    assert model.scorer
    while some := list(itertools.islice(pairs, _PAIRS_AT_ONCE)):
        readings = cut_pairs(model.scorer.encoder.tokenizer, some, model.scorer.max_length)
        for score in model.scorer.score(some, readings):
            yield float(entailment_log_odds(score.log_probs))


def span_records(
    model: FittedModel, items: Sequence[Item], rule: DecisionRule, *, explained: bool = False
) -> Iterator[Json]:
    """For each item, its "spans" and "truncated"; for an unusable one, also a "notice"."""
    rule.check(model.task)
    if explained:
        raise InputError("--explain (explain=) does not apply to extraction; leave it out")
    for found in propose(model, items):
        if isinstance(found, InputError):
            yield {"spans": [], "truncated": False, "notice": str(found)}
            continue
        spans = (_record(model, found, one) for one in decode(found.candidates))
        kept = [span for span in spans if span["confidence"] >= rule.min_confidence]
        yield {"spans": kept, "truncated": False}


def _record(model: FittedModel, found: Proposal, span: Candidate) -> Json:
    start, end = found.words[span.first].start, found.words[span.stop - 1].end
    confidence = span.probability
    if isinstance(tagger := model.terms.get(TAGGER), Tagger):
        confidence = float(
            probabilities(np.polyval(tagger.calibration, log_odds(confidence)), True)
        )
    return {
        "start": start,
        "end": end,
        "label": model.task.answers(None)[span.label],
        "text": found.text[start:end],
        "confidence": confidence,
    }
