"""Which text to show next: a random one, one that the model doubts, or one of a rare class."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.fitting.suggesting import Coverage, are_near_copies, character_runs
from ufo_jax.labelling.ledger import Labels
from ufo_jax.labelling.lessons import Guess, Lesson
from ufo_jax.labelling.pool import Pool, texts_in

# The sample starts with so many texts, and then gains one for every few that are asked for.
FIRST_DRAWN, ASKED_PER_DRAWN = 10, 3
_RARE_EVERY = 5  # Of the model's queries
_RARE = 0.5  # A class is rare below this share of the classes' mean number of labels.
_AHEAD = 6  # Queries kept ready, for a person who is faster than the fit
_MOST_TRIED, _MOST_COMPARED = 200, 500
_REMEMBERED, _COMPARED_CHARACTERS = 300, 1000

VectorsOf = Callable[[Sequence[str]], np.ndarray]  # From the keys of texts


class Query(NamedTuple):
    key: str
    guess: Guess | None = None  # None for a text that is drawn at random
    seeking: int | None = None  # The id of a rare class that it may belong to


def prepare_queries(lesson: Lesson, pool: Pool, vectors_of: VectorsOf | None = None) -> list[Query]:
    """The model's queries, best first. None is a near-copy of another, or of a recent answer.

    With `vectors_of`, a doubtful text counts for more where it stands for other doubtful ones, and
    lies far from the labelled.
    """
    labels = lesson.labels
    open_ = {key: guess for key, guess in lesson.guesses.items() if key not in labels.entries}
    recent = itertools.islice(reversed(list(labels.entries.values())), _REMEMBERED)
    shown = [_runs(*texts_in(entry.item)) for entry in recent]

    def novel(keys: Iterable[str]) -> Iterator[str]:
        for key in itertools.islice(keys, _MOST_TRIED):
            runs = _runs(*texts_in(pool.items[key]))
            if not any(are_near_copies(runs, other) for other in shown):
                shown.append(runs)
                yield key

    doubtful = sorted(open_, key=lambda key: -open_[key].doubt)[:_MOST_COMPARED]
    unsure = novel(doubtful)
    if vectors_of and doubtful:
        doubts = np.array([open_[key].doubt for key in doubtful])
        coverage = Coverage(vectors_of(doubtful), doubts, vectors_of(list(lesson.held_out)))
        unsure = novel(doubtful[place] for place in iter(coverage.take_best, None))
    queries = [Query(key, open_[key]) for key in itertools.islice(unsure, _AHEAD)]
    if (rare := _rare_class(labels)) is not None:
        place = lesson.ids.index(rare)
        likely = novel(sorted(open_, key=lambda key: -open_[key].chances[place]))
        queries += [Query(key, open_[key], rare) for key in itertools.islice(likely, 1)]
    return queries


def next_query(
    prepared: Sequence[Query], pool: Pool, labels: Labels, only_random: bool = False
) -> Query | None:
    """None once every text has been labelled or skipped."""
    asked, usable = _asked(labels), [q for q in prepared if _still_stands(q, labels)]
    lacks_draws = len(pool.sample(labels)) < FIRST_DRAWN + asked // ASKED_PER_DRAWN
    if usable and not (only_random or lacks_draws):
        seeks = asked % _RARE_EVERY == _RARE_EVERY - 1
        return next((q for q in usable if (q.seeking is not None) == seeks), usable[0])
    key = pool.next_to_draw(labels)
    return Query(key) if key else None


def class_sizes(labels: Labels) -> Counter[int]:
    return Counter(mark.label for entry in labels.entries.values() for mark in entry.marks or ())


def _rare_class(labels: Labels) -> int | None:
    """They take turns, so that one which the file lacks cannot take every such query."""
    sizes = class_sizes(labels)
    rare = [
        id_ for id_ in labels.classes if sizes[id_] < _RARE * sizes.total() / len(labels.classes)
    ]
    return rare[_asked(labels) // _RARE_EVERY % len(rare)] if rare else None


def _asked(labels: Labels) -> int:
    return sum(entry.source == "asked" for entry in labels.entries.values())


def _still_stands(query: Query, labels: Labels) -> bool:
    assert query.guess
    named = {mark.label for mark in query.guess.marks} | {query.seeking} - {None}
    return query.key not in labels.entries and named <= labels.classes.keys()


@functools.lru_cache(maxsize=2 * (_REMEMBERED + _MOST_TRIED))
def _runs(*texts: str) -> list[set[str]]:
    return [character_runs(text[:_COMPARED_CHARACTERS]) for text in texts]
