"""Finding the classes: groups of like texts, and search."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.inference.arithmetic import unit
from ufo_jax.labelling.pool import Pool
from ufo_jax.text.phrases import FUNCTION_WORDS
from ufo_jax.text.words import words_of

FEWEST_GROUPED, MOST_GROUPED = 100, 3000
_STARTS, _TELLING_WORDS, _WORDY_CHARACTERS = 5, 4, 1000
_SHORTEST_LATIN_WORD = 3


class Group(NamedTuple):
    share: float  # Of the rows
    words: Sequence[str]
    keys: Sequence[str]  # The most typical first


def group(pool: Pool, vectors: np.ndarray, count: int) -> list[Group]:
    """By k-means, largest first. `vectors` are of the pool's first keys, and so a random sample."""
    from scipy.cluster.vq import kmeans2  # Not at the top, so that the first text comes sooner.

    vectors = unit(vectors[:MOST_GROUPED] - vectors[:MOST_GROUPED].mean(0))
    # k-means finds clearer groups along the main directions than among all of the noise.
    vectors = unit(vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -2 * count :])
    keys, count = pool.keys[: len(vectors)], min(count, len(np.unique(vectors, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # An empty group is left out below.
        tries = [kmeans2(vectors, count, minit="points", seed=seed) for seed in range(_STARTS)]
    centres, owners = min(tries, key=lambda found: ((vectors - found[0][found[1]]) ** 2).sum())
    typical = np.argsort(-(vectors * centres[owners]).sum(1))
    words = {key: _words(pool.text(key)) for key in keys}
    overall = Counter(itertools.chain.from_iterable(words.values()))
    drawn = set(keys)
    rows = Counter(itertools.takewhile(drawn.__contains__, pool.order))
    groups = []
    for owner in np.unique(owners):
        members = [keys[n] for n in typical[owners[typical] == owner]]
        own = Counter(word for key in members for word in words[key])
        share = sum(rows[key] for key in members) / rows.total()
        groups.append(Group(share, _telling(own, len(members) / len(keys), overall), members))
    return sorted(groups, key=lambda found: -found.share)


def _words(text: str) -> set[str]:
    forms = {word.form.casefold() for word in words_of(text[:_WORDY_CHARACTERS])} - FUNCTION_WORDS
    return {w for w in forms if w.isalpha() and (len(w) >= _SHORTEST_LATIN_WORD or not w.isascii())}


def _telling(own: Counter[str], share: float, overall: Counter[str]) -> list[str]:
    """The words that add most to the group's divergence from all of the texts."""
    weights = {
        word: count * math.log(count / (share * overall[word])) for word, count in own.items()
    }
    return sorted(weights, key=lambda word: (-weights[word], word))[:_TELLING_WORDS]


def search_words(pool: Pool, query: str) -> list[str]:
    """The texts that hold every word of the query, in any letter case."""
    wanted = query.casefold().split()
    texts = ((key, pool.text(key).casefold()) for key in pool.keys)
    return [key for key, text in texts if all(word in text for word in wanted)]


def search_meaning(pool: Pool, vectors: np.ndarray, query: np.ndarray) -> list[str]:
    return [pool.keys[n] for n in np.argsort(-(vectors @ query)).tolist()]
