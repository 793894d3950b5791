"""Turn an English yes/no question into the statement that "yes" affirms, by rule."""

from ufo_jax.text.clauses import uninvert
from ufo_jax.text.english import (
    AUXILIARIES,
    BE,
    DETERMINERS,
    PREPOSITIONS,
    SUBJECT_PRONOUNS,
    is_adjective,
    is_gerund,
    is_participle,
)

_MAX_WORDS = 60
_JOINS = PREPOSITIONS | DETERMINERS | {"and", "or", "like", "than"}
_OPENS_PREDICATE = {"a", "an", "the", "part", "still", "always", "ever", "only", "also", "really"}
# These open statements too: "Will Smith acted.", "May was warm.", "Do not enter".
_AMBIGUOUS = {"will", "may", "must", "do", "have", "had", "should", "were"}


def affirmed_by_yes(text: str) -> str | None:
    """From "Is the shop open today?", make "The shop is open today." None for any other text."""
    words = text.rstrip("?").split()
    if not 2 < len(words) <= _MAX_WORDS or (auxiliary := words[0].lower()) not in AUXILIARIES:
        return None
    # A search box's question has neither a capital nor a mark.
    is_typed = text.islower() and text[-1].isalnum()
    is_bare = text[-1].isalnum() and auxiliary not in _AMBIGUOUS
    if not (text.endswith("?") or is_typed or is_bare):
        return None
    rest = words[1:]
    if auxiliary in BE:
        subject = _subject_of_be(rest)
        rest.insert(subject, auxiliary)
    elif clause := uninvert(words):
        rest = clause.words
    statement = " ".join(rest)
    return f"{statement[0].upper()}{statement[1:]}."


def _subject_of_be(words: list[str]) -> int:
    """How many words come before the predicate. Names may be in lower case, so it is sought."""
    if words[0].lower() in SUBJECT_PRONOUNS:
        return 1
    places = [n for n in range(1, len(words)) if words[n - 1].lower() not in _JOINS]
    for opens in (
        lambda word, after: word in _OPENS_PREDICATE or is_participle(word) or word == "going",
        lambda word, after: (
            (is_adjective(word) or is_gerund(word)) and after in ("", *PREPOSITIONS)
        ),
        lambda word, after: word in PREPOSITIONS - {"of"},
        lambda word, after: is_adjective(word) or is_gerund(word),
    ):
        for place in places:
            if opens(words[place], "".join(words[place + 1 : place + 2])):
                return place
    return len(words) - 1
