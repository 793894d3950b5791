"""Texts → candidate spans → the records of extraction.

A fitted model's tagger proposes spans, and entailment weighs in on the doubtful ones. Without a
tagger, entailment judges phrases.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.windows import cut_pairs
from ufo_jax.errors import InputError
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decoding import WORTH_ANSWERING, Candidate, decode, doubtful, log_odds, moved
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import CHUNK_ITEMS, FittedModel
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.span_shapes import shaped_candidates
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.tagger import TAGGER, Tagger
from ufo_jax.inference.word_states import word_states
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.base import Item, Pair, entailment_log_odds
from ufo_jax.tasks.extraction import SPAN
from ufo_jax.text.phrases import phrases
from ufo_jax.text.words import Word, joined, words_of

_CONTEXT_WORDS = 6  # On each side of a phrase, so that its cost does not grow with the text.
_PAIRS_AT_ONCE = 1024
# Tokens of questions for each token of a text. With the tagger's pass, that stays under three.
_QUESTION_BUDGET = 2
# NLI models agree to most claims about a phrase, some more readily than others. So a label must
# rival a claim that says nothing.
_NO_LABEL = f'"{SPAN}" is a word.'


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
        found = (_fitted if TAGGER in model.terms else _entailed)(model, task, usable)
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


def _fitted(model: FittedModel, task: Extraction, texts: Sequence[Proposal]) -> Iterator[Proposal]:
    tagger, weight = model.terms[TAGGER], float(model.weights[ENTAILMENT])
    assert model.scorer and isinstance(tagger, Tagger)
    found = list(_tagged(model.scorer, task, tagger, texts))
    asked = [
        questions(model.scorer, task, one.words, one.candidates) if weight else {} for one in found
    ]
    odds = entailment_odds(model.scorer, (pair for own in asked for pair in own.values()))
    for one, own in zip(found, asked, strict=True):
        shifts = {span: weight * (next(odds) - tagger.usual_odds) for span in own}
        yield one._replace(candidates=moved(one.candidates, shifts))


def questions(
    scorer: Scorer, task: Extraction, words: Sequence[Word], found: Sequence[Candidate]
) -> dict[Candidate, Pair]:
    """About a text's most doubtful candidates. Its budget is its own, so no other text sways it."""
    pairs = {
        one: _about(words, one.first, one.stop, task.claims[one.label]) for one in doubtful(found)
    }
    if not pairs:
        return {}
    tokenizer = scorer.encoder.tokenizer
    budget = _QUESTION_BUDGET * len(tokenizer.single(tokenizer.encode([joined(words)])[0]))
    readings = cut_pairs(tokenizer, list(pairs.values()), scorer.max_length)
    spent = np.cumsum([len(one.sequences[0]) for one in readings])
    return dict(itertools.islice(pairs.items(), int((spent <= budget).sum())))


def _tagged(
    scorer: Scorer, task: Extraction, tagger: Tagger, texts: Sequence[Proposal]
) -> Iterator[Proposal]:
    found = word_states(scorer, [one.words for one in texts])
    for index, runs in itertools.groupby(found, lambda one: one[0]):
        parts, sums = [], []
        for _, run in runs:
            parts += tagger.logits(task, [Features(texts[index].text, (), (), words=run)])
            sums.append(run.states[1:-1, -1].sum(0))
        logits = np.concatenate(parts)  # Decoded whole, so that a span may cross a window's edge.
        yield texts[index]._replace(
            candidates=shaped_candidates(logits, texts[index].words, tagger.shapes),
            scores=probabilities(logits, False),
            vector=np.sum(sums, 0) / len(logits),
        )


def _entailed(
    model: FittedModel, task: Extraction, texts: Sequence[Proposal]
) -> Iterator[Proposal]:
    places = [list(phrases(one.words)) for one in texts]
    claims = *task.claims, _NO_LABEL
    pairs = (
        _about(one.words, *place, claim)
        for one, own in zip(texts, places, strict=True)
        for place in own
        for claim in claims
    )
    assert model.scorer
    odds = entailment_odds(model.scorer, pairs)
    for one, own in zip(texts, places, strict=True):
        shape = len(own), len(claims)
        logits = np.fromiter(odds, float, shape[0] * shape[1]).reshape(shape)
        scores = probabilities(logits, False)
        found = [
            Candidate(*place, int(row.argmax()), float(row.max()))
            for place, row in zip(own, scores[:, :-1], strict=True)
        ]
        yield one._replace(candidates=found, scores=scores)


def _about(words: Sequence[Word], first: int, stop: int, claim: str) -> Pair:
    premise = joined(words[max(0, first - _CONTEXT_WORDS) : stop + _CONTEXT_WORDS])
    return Pair(premise, claim.replace(SPAN, joined(words[first:stop])))


def entailment_odds(scorer: Scorer, pairs: Iterable[Pair]) -> Iterator[float]:
    waiting = iter(pairs)
    while some := list(itertools.islice(waiting, _PAIRS_AT_ONCE)):
        readings = cut_pairs(scorer.encoder.tokenizer, some, scorer.max_length)
        for score in scorer.score(some, readings):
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
        # The user's line takes the place of ours, whether it is higher or lower.
        chosen = decode(found.candidates, 0 if rule.min_confidence else WORTH_ANSWERING)
        spans = (_record(model, found, span) for span in chosen)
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
