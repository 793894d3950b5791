"""Texts → candidate spans.

A fitted model's tagger proposes spans, and entailment weighs in on the doubtful ones. A field
finder proposes values. For a label with no example, entailment judges phrases.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.windows import cut_pairs
from ufo_jax.errors import InputError
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decoding import Candidate, decode, doubtful, moved
from ufo_jax.inference.features import Features
from ufo_jax.inference.layout import Layout
from ufo_jax.inference.model import FittedModel, chunks
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.span_shapes import shaped_candidates
from ufo_jax.inference.terms.entailment import ENTAILMENT
from ufo_jax.inference.terms.field_finder import FIELD_FINDER, FieldFinder, field_candidates
from ufo_jax.inference.terms.tagger import TAGGER, Tagger
from ufo_jax.inference.word_states import word_states
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.base import Item, Pair, entailment_log_odds
from ufo_jax.tasks.extraction import SPAN
from ufo_jax.text.patterns import CERTAIN, matches, patterns_named
from ufo_jax.text.phrases import phrases
from ufo_jax.text.words import Word, joined, words_of

_CONTEXT_WORDS = 6  # On each side of a phrase, so that its cost does not grow with the text.
_PAIRS_AT_ONCE = 1024
# Tokens of questions for each token of a text. With the tagger's pass, that stays under three.
_QUESTION_BUDGET = 2
# NLI models agree to most claims about a phrase, some more readily than others. So a label must
# rival a claim that says nothing.
_NO_LABEL = f'"{SPAN}" is a word.'
# The probability that a match is of a label that is called by its pattern's name
_IF_CERTAIN, _IF_POSSIBLE = 0.95, 0.5


class Proposal(NamedTuple):
    """What a model makes of one text."""

    text: str
    words: Sequence[Word]
    candidates: Sequence[Candidate]
    scores: np.ndarray  # The probabilities behind them: a row for each word, or for each phrase
    vector: np.ndarray | None = None  # The tagger's mean state of the words
    chances: np.ndarray | None = None  # [words, labels], of being in a span, by the tagger


def word_reader(model: FittedModel) -> Tagger | FieldFinder | None:
    """None for a model that has seen no example."""
    term = model.terms.get(TAGGER) or model.terms.get(FIELD_FINDER)
    assert isinstance(term, Tagger | FieldFinder | None)
    return term


def propose(model: FittedModel, items: Sequence[Item]) -> Iterator[Proposal | InputError]:
    """One result an item, in order. An unusable item gives its error, and the rest go on."""
    task = model.task
    assert isinstance(task, Extraction)
    for chunk in chunks(_read(task, item) for item in items):
        usable = [one for one in chunk if isinstance(one, Proposal)]
        model.check_language([one.text for one in usable])
        found = iter(_proposals(model, task, usable))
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


def _proposals(model: FittedModel, task: Extraction, texts: list[Proposal]) -> list[Proposal]:
    assert model.scorer
    if not (term := word_reader(model)):
        return list(_entailed(model.scorer, task, range(len(task.claims)), texts))
    if isinstance(term, FieldFinder):
        texts = list(_filled(model.scorer, task, term, texts))
    else:
        texts = list(_settled(model, task, term, texts))
    if not term.described:
        return texts
    others = _entailed(model.scorer, task, term.described, texts)
    return [
        own._replace(candidates=[*own.candidates, *other.candidates])
        for own, other in zip(texts, others, strict=True)
    ]


def _settled(
    model: FittedModel, task: Extraction, tagger: Tagger, texts: Sequence[Proposal]
) -> Iterator[Proposal]:
    assert model.scorer
    weight = float(model.weights[ENTAILMENT])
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


def _word_logits(
    scorer: Scorer, task: Extraction, term: Tagger | FieldFinder, texts: Sequence[Proposal]
) -> Iterator[tuple[Proposal, np.ndarray]]:
    """Of each whole text, so that a span may cross a window's edge."""
    found = word_states(scorer, [text.words for text in texts])
    for index, runs in itertools.groupby(found, lambda run: run[0]):
        parts, sums = [], []
        for _, run in runs:
            parts += term.logits(task, [Features(texts[index].text, (), (), words=run)])
            sums.append(run.states[1:-1, -1].sum(0))
        logits = np.concatenate(parts)
        yield texts[index]._replace(vector=np.sum(sums, 0) / len(logits)), logits


def _tagged(
    scorer: Scorer, task: Extraction, tagger: Tagger, texts: Sequence[Proposal]
) -> Iterator[Proposal]:
    for text, logits in _word_logits(scorer, task, tagger, texts):
        logits = tagger.with_patterns(logits, found := matches(text.words))
        spans, chances = shaped_candidates(logits, text.words, found, tagger.shapes)
        yield text._replace(candidates=spans, scores=probabilities(logits, False), chances=chances)


def _filled(
    scorer: Scorer, task: Extraction, finder: FieldFinder, texts: Sequence[Proposal]
) -> Iterator[Proposal]:
    for text, logits in _word_logits(scorer, task, finder, texts):
        logits = finder.with_layout(logits, layout := Layout(text.words), task.answers())
        scores = probabilities(logits.reshape(len(logits), -1), True)
        yield text._replace(
            candidates=field_candidates(logits, layout, finder.forms), scores=scores
        )


def _entailed(
    scorer: Scorer, task: Extraction, labels: Sequence[int], texts: Sequence[Proposal]
) -> Iterator[Proposal]:
    """Spans of these `labels`, apart from the words that a text's candidates have taken."""
    wordings = {label: task.wordings[label] for label in labels}
    # If its very name is "IBAN", no other phrase is worth a question.
    asked = [n for n in labels if CERTAIN.isdisjoint(patterns_named(wordings[n][0], whole=True))]
    named = {label: {*patterns_named(" ".join(wordings[label]))} for label in labels}
    places = [_free_phrases(text) if asked else [] for text in texts]
    claims = *(task.claims[label] for label in asked), _NO_LABEL
    pairs = (
        _about(text.words, *place, claim)
        for text, own in zip(texts, places, strict=True)
        for place in own
        for claim in claims
    )
    odds = entailment_odds(scorer, pairs)
    for text, own in zip(texts, places, strict=True):
        shape = len(own), len(claims)
        logits = np.fromiter(odds, float, shape[0] * shape[1]).reshape(shape)
        scores = probabilities(logits, False)
        found = [
            Candidate(*place, asked[int(row.argmax())], float(row.max()))
            for place, row in zip(own, scores[:, :-1], strict=True)
        ]
        found += [
            Candidate(first, stop, label, _IF_CERTAIN if pattern in CERTAIN else _IF_POSSIBLE)
            for first, stop, pattern in (matches(text.words) if any(named.values()) else ())
            for label in labels
            if pattern in named[label]
        ]
        yield text._replace(candidates=found, scores=scores)


def _free_phrases(text: Proposal) -> list[tuple[int, int]]:
    taken = {word for span in decode(text.candidates, 0.5) for word in range(*span[:2])}
    return [place for place in phrases(text.words) if taken.isdisjoint(range(*place))]


def _about(words: Sequence[Word], first: int, stop: int, claim: str) -> Pair:
    premise = joined(words[max(0, first - _CONTEXT_WORDS) : stop + _CONTEXT_WORDS])
    return Pair(premise, claim.replace(SPAN, joined(words[first:stop])))


def entailment_odds(scorer: Scorer, pairs: Iterable[Pair]) -> Iterator[float]:
    waiting = iter(pairs)
    while some := list(itertools.islice(waiting, _PAIRS_AT_ONCE)):
        readings = cut_pairs(scorer.encoder.tokenizer, some, scorer.max_length)
        for score in scorer.score(some, readings):
            yield float(entailment_log_odds(score.log_probs))
