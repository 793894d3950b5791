"""Undo a question's word order, and find where its answer belongs. A clause is a list of words."""

from typing import NamedTuple

from ufo_jax.text.english import (
    AUXILIARIES,
    BE,
    DETERMINERS,
    DO,
    MODALS,
    PREPOSITIONS,
    SUBJECT_PRONOUNS,
    is_base_verb,
    is_gerund,
    is_participle,
    past_tense,
    third_person,
)

_DEGREES = {"most", "least"}
_ADVERBS = {"not", "never", "also", "always", "first", "finally", "really", "usually", *_DEGREES}
_SUBORDINATORS = {"when", "while", "after", "before", "because", "if", "that", "until", "since"}
_PARTICLES = {"up", "down", "out", "back", "away", "home"}
_OBJECTS = {"me", "you", "him", "it", "us", "them"}
_BEFORE_NOUN = DETERMINERS | PREPOSITIONS | {"and", "or", "little", "big", "old", "new", "first"}
_FOLLOWS_OBJECT = PREPOSITIONS | _ADVERBS | {"off", "every", "last", "next"}
_OPENS_ADJUNCT = {"at", "in", "on", "during", "with"}
_ENDS_IN_GAP = (PREPOSITIONS | {"like"}) - {"before", "outside", "inside", "around", "along"}


class Clause(NamedTuple):
    """A clause in a statement's order. `verb` is its main verb's plain or -ing form."""

    subject: list[str]
    verbs: list[str]
    rest: list[str]
    verb: str

    @property
    def words(self) -> list[str]:
        return [*self.subject, *self.verbs, *self.rest]


def uninvert(words: list[str]) -> Clause | None:
    """Turn "did Ann go home" into "Ann went home". None unless an auxiliary precedes a subject."""
    if len(words) < 2 or words[0].lower() not in AUXILIARIES:
        return None
    auxiliary, *rest = words
    auxiliary = auxiliary.lower()
    negation = [rest.pop(0)] if rest[0] == "not" else []
    if not rest or _opens_predicate(auxiliary, rest[0]):
        return None
    position = _main_verb(auxiliary, rest)
    if position is None:
        if auxiliary not in BE:
            return None
        position = _subject_length(rest)
        return Clause(rest[:position], [auxiliary, *negation], rest[position:], "be")
    subject, verb, adverbs = rest[:position], rest[position], negation
    while len(subject) > 1 and subject[-1] in _ADVERBS:
        adverbs = [subject.pop(), *adverbs]
    if auxiliary in DO and "not" not in adverbs:
        inflected = {"did": past_tense(verb), "does": third_person(verb), "do": verb}[auxiliary]
        return Clause(subject, [*adverbs, inflected], rest[position + 1 :], verb)
    return Clause(subject, [auxiliary, *adverbs, verb], rest[position + 1 :], verb)


def main_clause_length(words: list[str]) -> int:
    """How many of `words` come before a clause such as "when he left"."""
    return next((i for i, word in enumerate(words) if word in _SUBORDINATORS), len(words))


def stranded_preposition(words: list[str]) -> int | None:
    """The position just after a preposition that lacks its object."""
    end = main_clause_length(words)
    for position, word in enumerate(words[:end], start=1):
        if word in _ENDS_IN_GAP and (
            position == end or (words[position] in _OPENS_ADJUNCT and word != "on")
        ):
            return position
    return len(words) if words and words[-1] in _ENDS_IN_GAP else None


def object_gap(rest: list[str]) -> int:
    """Where the missing object goes among the words after the verb."""
    stranded = stranded_preposition(rest)
    if stranded is not None:
        return stranded
    end, position = main_clause_length(rest), 0
    while position < end:
        word, following = rest[position], rest[position + 1 : position + 2]
        if word == "to" and following and is_base_verb(following[0]):
            position += 2
        elif word in _FOLLOWS_OBJECT or [word, *following] in (["the", "most"], ["the", "best"]):
            break
        elif word in _PARTICLES | _OBJECTS | DETERMINERS or position or not word.islower():
            position += 1  # An indirect object comes first: "fed the penguins eggs".
        elif is_gerund(word) or is_participle(word):
            position += 1
        else:
            break
    return position


def _opens_predicate(auxiliary: str, word: str) -> bool:
    if auxiliary in BE:
        return word in PREPOSITIONS or word in _ADVERBS or is_gerund(word) or is_participle(word)
    return word in _ADVERBS or is_base_verb(word) or is_participle(word)


def _main_verb(auxiliary: str, words: list[str]) -> int | None:
    needs_base = auxiliary in DO or auxiliary in MODALS
    for position in range(1, len(words)):
        word, previous = words[position], words[position - 1]
        if not needs_base and (
            word in _SUBORDINATORS or word in ("who", "which", "he", "she", "they")
        ):
            break
        if previous.lower() in _BEFORE_NOUN - {"first"} or previous.endswith(("'s", "’s", "s'")):
            continue
        if is_base_verb(word) if needs_base else is_participle(word) or is_gerund(word):
            # Of two verbs in a row the first is a noun: "the school play start".
            following = words[position + 1 : position + 2]
            in_noun_phrase = previous.islower() and words[position - 2].lower() in DETERMINERS
            if not (needs_base and in_noun_phrase and following and _is_only_verb(following[0])):
                return position
    if not needs_base:
        return None
    is_bare_word = words[0].islower() and words[0] not in DETERMINERS | SUBJECT_PRONOUNS
    if auxiliary in MODALS and is_bare_word and not words[0].endswith("s"):
        return None  # A verb, not a subject: "who must approve refunds".
    position = _subject_length(words)
    while position < len(words) and words[position] in _ADVERBS:
        position += 1
    could_be_verb = position < len(words) and words[position].isalpha()
    return position if could_be_verb and words[position] not in _BEFORE_NOUN else None


def _is_only_verb(word: str) -> bool:
    return word in ("be", "have", "begin", "start", "end", "happen", "take", "come", "arrive")


def _subject_length(words: list[str]) -> int:
    """A guess at the length of the noun phrase that opens `words`."""
    if words[0].lower() in SUBJECT_PRONOUNS:
        return 1
    position = 0
    while position < len(words) - 1:
        word, following = words[position], words[position + 1]
        continues = (
            word.lower() in _BEFORE_NOUN
            or word.endswith(("'s", "’s", "s'"))
            or following in ("and", "of")
            or following[0].isupper()
            or following[0].isdigit()
        )
        if not continues:
            break
        position += 1
    return position + 1
