"""A text with its spans masked. A miss is a leak, so whatever may be a span is masked."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.inference.decoding import Candidate
from ufo_jax.inference.encoder import Json
from ufo_jax.tasks import Extraction, Task
from ufo_jax.text.phrases import FUNCTION_WORDS
from ufo_jax.text.values import folded
from ufo_jax.text.words import Word, inside_number, words_of

WORTH_MASKING = 0.05  # A word's probability of being in any span
_NAME_LETTERS = 3


def check_redaction(task: Task) -> None:
    if task.kind != Extraction.kind:
        raise InputError(
            f"--redact (redact) masks the spans of an extraction model, and this task is "
            f"{task.kind}; fit a model on texts in which what is to be masked is marked"
        )


def to_mask(
    words: Sequence[Word], chosen: Sequence[Candidate], chances: np.ndarray | None
) -> list[Candidate]:
    """The `chosen` spans, every doubtful word, and their recurrences; apart, and in order.

    `chances` [words, labels] are each word's probabilities of being in a span of each label.
    """
    owners: list[Candidate | None] = [None] * len(words)

    def claim(spans: Iterable[Candidate]) -> None:
        for span in spans:
            for word in range(span.first, span.stop):
                owners[word] = owners[word] or span

    claim(chosen)
    chances = np.zeros((len(words), 1)) if chances is None else chances
    doubtful = (chances.sum(1) >= WORTH_MASKING).tolist()
    # Half of a masked number or address would give much of it away.
    for token in _tokens(words):
        if any(doubtful[n] or owners[n] for n in token if words[n].form.isalnum()):
            doubtful[token.start : token.stop] = [True] * len(token)
    for is_masked, run in itertools.groupby(range(len(words)), doubtful.__getitem__):
        places = list(run)
        if is_masked and any(words[n].form.isalnum() for n in places):
            first, stop = places[0], places[-1] + 1
            best = chances[first:stop].max(0)
            owner = Candidate(first, stop, int(best.argmax()), min(1.0, float(best.max())))
            owner = next(filter(None, owners[first:stop]), owner)
            for n in places:  # A doubtful word beside a span joins it.
                owners[n] = owner = owners[n] or owner
    kept = {word for span in chosen for word in range(span.first, span.stop)}
    for span in list(_runs(owners)):  # The stop after a name is no part of it.
        for inward in (own := range(span.first, span.stop)), reversed(own):
            for n in itertools.takewhile(
                lambda n: not (n in kept or _key(words[n : n + 1])), inward
            ):
                owners[n] = None
    values = [(words[span.first : span.stop], span) for span in _runs(owners)]
    values = [(own, span) for own, span in values if _key(own) not in FUNCTION_WORDS]
    values += [(words[span.first : span.stop], span) for span in chosen]
    # "Ann Lee" may be "Lee" further on.
    names = [
        ([word], span)
        for span in chosen
        for word in words[span.first : span.stop]
        if word.form[0].isupper() and len(word.form) >= _NAME_LETTERS
    ]
    for sought, is_name in ((values, False), (names, True)):
        claim(
            span._replace(first=first, stop=stop)
            for first, stop, span in _recurrences(words, sought)
            if not (is_name and words[first].form.islower())
        )
    return list(_runs(owners))


def masked(text: str, spans: Iterable[Json]) -> str:
    """`spans` are apart, and in order."""
    parts, done = [], 0
    for span in spans:
        parts += [text[done : span["start"]], f"[{span['label']}]"]
        done = span["end"]
    return "".join(parts) + text[done:]


def mask_values(text: str, labels: Mapping[str, object]) -> str:
    """With each of the values masked by its label, in any case, spacing and punctuation."""
    words, spans = words_of(text), list[Json]()
    values = [(words_of(value), label) for value, label in labels.items()]
    for first, stop, label in _recurrences(words, values):
        start, end = words[first].start, words[stop - 1].end
        if not spans or spans[-1]["end"] < end:
            spans.append({"start": start, "end": end, "label": label})
    return masked(text, spans)


def _key(words: Sequence[Word]) -> str:
    return "".join(filter(str.isalnum, "".join(folded(word.form) for word in words)))


def _forms(words: Sequence[Word]) -> list[str]:
    return [word.form for word in words]


def _recurrences(
    words: Sequence[Word], sought: Iterable[tuple[Sequence[Word], Any]]
) -> Iterator[tuple[int, int, Any]]:
    """From each word, the longest run of whole words that is one of those sought, with its tag."""
    values = {_key(own): (_forms(own), tag) for own, tag in sought}
    keys = [_key([word]) for word in words]
    text, offsets = "".join(keys), list(itertools.accumulate(map(len, keys), initial=0))
    stops = {offsets[n + 1]: n + 1 for n, key in enumerate(keys) if key}
    lengths = defaultdict(set)
    for value in values:
        lengths[value[:1]].add(len(value))
    for first, key in enumerate(keys):
        for length in sorted(lengths[key[0]], reverse=True) if key else ():
            stop = stops.get(end := offsets[first] + length)
            if stop and (value := text[offsets[first] : end]) in values:
                is_part = inside_number(words, first) or inside_number(words, stop)
                if value in FUNCTION_WORDS and words[first].form.islower():  # Will is not "will".
                    continue
                is_spread = value.isdigit() and stop > first + 1
                # An age of 25 is not in 2.5, unless that is how the value was written.
                is_other = is_spread and _forms(words[first:stop]) != values[value][0]
                if length > 4 or not (is_part or is_other):
                    yield first, stop, values[value][1]
                    break


def _tokens(words: Sequence[Word]) -> Iterator[range]:
    """Runs of words with no space between them, where they hold a digit or an @."""
    is_plain = [word.form.isascii() or word.form.lower() != word.form.upper() for word in words]
    edges = [
        n for n, word in enumerate(words) if word.spaced or not (is_plain[n] and is_plain[n - 1])
    ]
    for first, stop in itertools.pairwise([*edges, len(words)]):
        inner = [n for n in range(first, stop) if words[n].form.isalnum()]
        if inner and any(word.form == "@" or word.form.isdigit() for word in words[first:stop]):
            yield range(inner[0], inner[-1] + 1)


def _runs(owners: Sequence[Candidate | None]) -> Iterator[Candidate]:
    for owner, run in itertools.groupby(range(len(owners)), owners.__getitem__):
        if owner:
            places = list(run)
            yield owner._replace(first=places[0], stop=places[-1] + 1)
