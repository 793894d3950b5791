"""With no examples to go by: the runs of words that may name something."""

import itertools
from collections.abc import Iterator, Sequence

from ufo_jax.text.english import AUXILIARIES, DETERMINERS, PREPOSITIONS, SUBJECT_PRONOUNS
from ufo_jax.text.words import Word

FUNCTION_WORDS = frozenset(
    """and or but if not no so than then that what which who whom whose when where why how me him
    us them be been being also just very please here up out s t d m ll re ve""".split()  # noqa: SIM905
).union(AUXILIARIES, DETERMINERS, PREPOSITIONS, SUBJECT_PRONOUNS)
_IN_NAMES = ("of", "the", "&", "de", "la", "van", "von")
_LONGEST = 12


def phrases(words: Sequence[Word]) -> Iterator[tuple[int, int]]:
    """The first word and the stop of each run of names and numbers, or else of content words.

    A run ends with its line.
    """
    kinds = [_kind(word) for word in words]
    for n in range(1, len(words) - 1):
        glued = not (words[n].spaced or words[n + 1].spaced)  # As in "A-17" and "3.50"
        joins = glued or (kinds[n - 1] == "name" and words[n].form in _IN_NAMES)
        if joins and not kinds[n] and kinds[n - 1] == kinds[n + 1]:
            kinds[n] = kinds[n - 1]
    lines = list(itertools.accumulate(word.starts_line for word in words))
    for (kind, _), run in itertools.groupby(range(len(words)), lambda n: (kinds[n], lines[n])):
        if kind and len(places := list(run)) <= _LONGEST:
            yield places[0], places[-1] + 1


def _kind(word: Word) -> str | None:
    first = word.form[0]
    if not first.isalnum() or (word.form.lower() in FUNCTION_WORDS and not word.form[1:].isupper()):
        return None
    return "name" if first.isupper() or first.isdigit() else "common"
