"""Words → the encoder's states of them. A long text is read in windows that overlap.

Axes: W words, T taps, D model width.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.data.tokens import Tokenizer
from ufo_jax.inference.scorer import Scorer
from ufo_jax.text.words import Word

_WINDOW_TOKENS = 126
_WINDOWS_AT_ONCE = 128  # Bounds memory, however long a text is.


class WordStates(NamedTuple):
    """A run of a text's words, between its two neighbours. Past a text's end, one is None."""

    words: Sequence[Word | None]
    states: np.ndarray  # [W + 2, T, D], each the mean of the word's tokens


class _Window(NamedTuple):
    words: Sequence[Word | None]
    tokens: np.ndarray
    starts: np.ndarray  # Of each word, in `tokens`
    stops: np.ndarray


def word_states(
    scorer: Scorer, texts: Iterable[Sequence[Word]]
) -> Iterator[tuple[int, WordStates]]:
    """A text's index, with the states of its next words."""
    size = min(_WINDOW_TOKENS, scorer.max_length - 2)
    windows = (
        (index, window)
        for index, words in enumerate(texts)
        for window in _windows(scorer.encoder.tokenizer, words, size)
    )
    while some := list(itertools.islice(windows, _WINDOWS_AT_ONCE)):
        found = scorer.encoder.tapped_states([window.tokens for _, window in some])
        for (index, (words, tokens, starts, stops)), states in zip(some, found, strict=True):
            place = np.arange(len(tokens))
            inside = (starts[:, None] <= place) & (place < stops[:, None])
            shares = (inside / np.maximum(inside.sum(1, keepdims=True), 1)).astype(np.float32)
            yield index, WordStates(words, np.tensordot(shares, states, 1))


def _windows(tokenizer: Tokenizer, words: Sequence[Word], size: int) -> Iterator[_Window]:
    """Each word belongs to one window, and has a margin of context on both sides there."""
    if not words:
        return
    pieces = [" " * word.spaced + word.form for word in words]
    ids, offsets = tokenizer.encode_with_offsets("".join(pieces))
    ends = np.cumsum([len(piece) for piece in pieces])
    starts = np.searchsorted(offsets[:, 1], ends - [len(word.form) for word in words], "right")
    # A word that the tokenizer drops takes the state of the token after it.
    stops = np.maximum(np.searchsorted(offsets[:, 0], ends), starts + 1)
    padded, places = [None, *words, None], np.pad([starts, stops], ((0, 0), (1, 1)))
    margin, done = size // 6, 0
    while done < len(words):
        first = max(0, min(starts[done] - margin, len(ids) - size))
        is_last = first + size >= len(ids)
        until = len(words) if is_last else int(np.searchsorted(starts, first + size - margin))
        tokens, run = tokenizer.single(ids[first : first + size]), slice(done, until + 2)
        yield _Window(padded[run], tokens, *(places[:, run] - first + 1))
        done = until
