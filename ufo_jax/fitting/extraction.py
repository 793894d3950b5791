"""Marked texts → the runs of words, with their features, that the tagger learns from."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.fitting.supervision import Example
from ufo_jax.fitting.tagger import Tagged, WordFeatures
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.terms.tagger import word_features
from ufo_jax.inference.word_states import WordStates, word_states
from ufo_jax.tasks import Task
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


def read_spans_of(
    task: Task, scorer: Scorer, examples: Sequence[Example], seed: int
) -> WordFeatures:
    words = [words_of(row.text) for row in examples]
    places = [
        _on_words(task, row.text, own, row.label, row.place)
        for row, own in zip(examples, words, strict=True)
    ]
    if not any(places):
        raise InputError("no span is marked in these examples; mark at least one")
    return read_words(scorer, examples, words, places, seed)


def read_words(
    scorer: Scorer,
    examples: Sequence[Example],
    words: Sequence[Sequence[Word]],
    places: Sequence[_Places],
    seed: int,
) -> WordFeatures:
    """`words` and `places` are each example's, in the order of its text."""
    runs = [run for n, own in enumerate(places) for run in _runs(n, len(words[n]), own)]
    runs = _within_limit(runs, seed)
    states = list(_states(scorer, words, runs))
    every = np.concatenate([run.states[1:-1] for run in states])
    centre, spread = every.mean(0), every.std(0) + 1e-3
    # Copies of a text are held out together.
    keys = np.unique([row.key for row in examples], return_inverse=True)[1].tolist()
    tagged = [
        Tagged(
            *(word_features(own, centre, spread), spans, keys[n], words[n][first:stop]),
            *(examples[n].suggested, n, first),
        )
        for own, (n, first, stop, spans) in zip(states, runs, strict=True)
    ]
    return WordFeatures(tagged, centre, spread)


def _on_words(task: Task, text: str, words: Sequence[Word], spans: Spans, place: int) -> _Places:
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
        places.append((first, stop, task.answers(None).index(span.label)))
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
