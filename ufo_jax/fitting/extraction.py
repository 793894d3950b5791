"""Marked texts → a model with a tagger, and a weight for entailment."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.fitting import span_review
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.start import open_scorer
from ufo_jax.fitting.tagger import Tagged, solve, span_shapes
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import StoredExample
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.terms.entailment import ENTAILMENT, EntailmentScores
from ufo_jax.inference.terms.tagger import TAGGER, Tagger, word_features
from ufo_jax.inference.word_states import WordStates, word_states
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.labels import key_of_texts
from ufo_jax.tasks.spans import Spans, read_spans
from ufo_jax.text.words import Word, covering, cuts_word, words_of

MOST_WORDS = 30_000  # Bounds time and memory.
_RUN_WORDS = 64  # The solver takes a step for each word of the longest run.
_Places = list[tuple[int, int, int]]


class _Run(NamedTuple):
    """An example's words from `first` to `stop`, with their spans, which count from `first`."""

    example: int
    first: int
    stop: int
    spans: _Places


def fit_extraction(
    task: Extraction, labelled: LabelledItems, config: FitConfig, previous: FittedModel | None
) -> FittedModel:
    if config.tuning_setting:
        raise InputError(
            "extraction fine-tunes nothing; leave out --steps (steps=), source= and "
            "trainable_layers="
        )
    scorer, texts = open_scorer(task, config, previous), list(map(task.text, labelled.items))
    model = FittedModel(task, {}, {}, scorer, fitted=True)
    model.check_language(texts)
    words, runs = list(map(words_of, texts)), list[_Run]()
    for index, (spans, place) in enumerate(zip(labelled.labels, labelled.places, strict=True)):
        places = _on_words(task, texts[index], words[index], spans, place)
        runs += _runs(index, len(words[index]), places)
    if not any(run.spans for run in runs):
        raise InputError("no span is marked in these examples; mark at least one")
    runs = _within_limit(runs, config.seed)
    states = list(_states(scorer, words, runs))
    every = np.concatenate([one.states[1:-1] for one in states])
    centre, spread = every.mean(0), every.std(0) + 1e-3
    # Copies of a text are held out together.
    keys = np.unique([key_of_texts([text]) for text in texts], return_inverse=True)[1].tolist()
    tagged = [
        Tagged(
            word_features(one, centre, spread),
            run.spans,
            keys[run.example],
            words[run.example][run.first : run.stop],
        )
        for one, run in zip(states, runs, strict=True)
    ]
    del every, states
    labels = task.answers()
    found = span_review.held_out(tagged, len(labels), config.seed)
    if not found:
        notices.warning("there is one text only, so there is no estimate and no calibration")
    weight, usual, found = span_review.with_entailment(scorer, task, found)
    calibration = span_review.calibration(found)
    weights, shapes = solve(tagged, len(labels)), span_shapes(tagged, len(labels))
    tagger = Tagger(centre, spread, weights, calibration, usual, shapes)
    return dataclasses.replace(
        model,
        terms={TAGGER: tagger, ENTAILMENT: EntailmentScores()},
        weights={TAGGER: 1.0, ENTAILMENT: weight},
        examples=[
            StoredExample(text, task.claims[0], spans, text)
            for text, spans in zip(texts, labelled.labels, strict=True)
        ],
        review=span_review.review(found, labels) if found else None,
    )


def _on_words(
    task: Extraction, text: str, words: Sequence[Word], spans: Spans, place: int
) -> _Places:
    places: _Places = []
    for span in read_spans(spans):
        first, stop = covering(words, span.start, span.end)
        if first == stop or (places and first < places[-1][1]):
            raise ItemError(
                place, f"the span {span.shown(text)} has no word of its own; mark whole words"
            )
        if cuts_word(words, span.start, span.end):
            notices.warning(
                "the span %s cuts a word, so it is learnt as %r",
                *(span.shown(text), text[words[first].start : words[stop - 1].end]),
            )
        places.append((first, stop, task.answers().index(span.label)))
    return places


def _runs(example: int, count: int, spans: _Places) -> Iterator[_Run]:
    first, waiting = 0, spans[::-1]
    while first < count:
        stop, own = min(count, first + _RUN_WORDS), []
        while waiting and waiting[-1][0] < stop:
            start, end, label = waiting.pop()
            own.append((start - first, end - first, label))
            stop = max(stop, end)
        yield _Run(example, first, stop, own)
        first = stop


def _within_limit(runs: list[_Run], seed: int) -> list[_Run]:
    sizes = np.array([run.stop - run.first for run in runs])
    if sizes.sum() <= MOST_WORDS:
        return runs
    order = sorted(
        np.random.default_rng(seed).permutation(len(runs)), key=lambda n: not runs[n].spans
    )
    kept = sorted(order[: np.searchsorted(np.cumsum(sizes[order]), MOST_WORDS) + 1])
    notices.warning(
        "learning from %d of %d words, and %d of %d spans: passages with a span come first",
        *(sizes[kept].sum(), sizes.sum()),
        *(sum(len(runs[n].spans) for n in kept), sum(len(run.spans) for run in runs)),
    )
    return [runs[n] for n in kept]


def _states(
    scorer: Scorer, words: Sequence[Sequence[Word]], runs: Sequence[_Run]
) -> Iterator[WordStates]:
    """Each run's, from its whole text, read in the windows in which prediction would read it."""
    owned = [(n, list(own)) for n, own in itertools.groupby(runs, lambda run: run.example)]
    found = word_states(scorer, [words[n] for n, _ in owned])
    for index, windows in itertools.groupby(found, lambda one: one[0]):
        example, own = owned[index]
        inner = np.concatenate([window.states[1:-1] for _, window in windows])
        padded, states = [None, *words[example], None], np.pad(inner, ((1, 1), (0, 0), (0, 0)))
        for _, first, stop, _ in own:
            yield WordStates(padded[first : stop + 2], states[first : stop + 2].copy())
