"""Questions that ask for the odd one out, and options that refer to other options."""

import re
from collections.abc import Sequence

from ufo_jax.text.english import auxiliary_of

_SET = r"(?:all|each|any) (?:of )?(?:the (?:following|below|above)|these)"
_EXCEPT = re.compile(r",? ?\b(except( for)?|but not)( which( one)?| what)?[ _.…:?]*\Z", re.I)
_ALL_TRUE = re.compile(rf"{_SET}( statements?| sentences?)? (are|is) (true|correct)\b", re.I)
_ALL = re.compile(rf"\b(?:{_SET}(?: [a-z]+[^s\W]s\b(?<! has)(?<! was))?|everything|everyone)", re.I)
_ASKS_WHICH = re.compile(r"(?:\A|[,:.] )(?:\w+ )?(?:which|what|who|whom|where)\b", re.I)
_ASKS_WHY = re.compile(r"\b(why|how)\b|\A(is|are|was|were|do|does|did)\b", re.I)
_FALSE = re.compile(r"\b(is|are) (false|untrue|incorrect|inaccurate|wrong(?! with))\b", re.I)
_NOT = re.compile(r"\b(?:can ?not|(\w+)n['’]t)\b| (?:not|never)\b", re.I)
_SECOND_CLAUSE = re.compile(
    r"\b(that|who|which|what|when|where|why|how|if|because|after|before|while|but|told|said)\b",
    re.I,
)
_THE_OTHERS = (
    r"(?: of)? (?:the )?(?:above|these|foregoing|(?:other |above )?(?:options|choices|answers))"
    r"(?: (?:options|choices|answers))?"
)
_ARE_RIGHT = r"(?: (?:is|are) (?:true|correct|right))?\.?"
_EVERY_OR_NO = re.compile(rf"(all|both|none|neither){_THE_OTHERS}{_ARE_RIGHT}", re.I)
_LETTER = r"\(?[a-j]\)?"
_LETTERS = re.compile(
    rf"(?:both |only )?(?:options |answers )?({_LETTER}(?:, ?{_LETTER})*,? (?:and|&) {_LETTER})"
    rf"(?: only)?{_ARE_RIGHT}|neither ({_LETTER} nor {_LETTER}){_ARE_RIGHT}",
    re.I,
)


def affirmed(question: str) -> str | None:
    """The question that the other options answer, if this one asks for the option that fails.

    "Which is NOT sold?" gives "Which is sold?", and "It sells all of these EXCEPT" gives
    "It sells ___". A text seldom denies what it leaves out, so the negation cannot be entailed.
    """
    question = " ".join(question.split())
    if ending := _EXCEPT.search(question):
        stem = question[: ending.start()]
        if _ALL_TRUE.search(stem):
            return "Which is true?"
        return _ALL.sub("___", stem, count=1)
    for asks in reversed(list(_ASKS_WHICH.finditer(question))):
        lead, rest = question[: asks.end()], question[asks.end() :]
        found = _FALSE.search(rest) or _NOT.search(rest)
        # In "Who said that it was not far?" the negation is not what is asked about.
        if found and not _SECOND_CLAUSE.search(rest[: found.start()]):
            return lead + _without(found)
    stressed = next((found for found in _NOT.finditer(question) if found[0].isupper()), None)
    return _without(stressed) if stressed and not _ASKS_WHY.search(question) else None


def options_meant(options: Sequence[str | None]) -> list[list[int]]:
    """For each option, the places of those that it holds true: its own, or those that it names.

    None stands for an empty cell, which keeps its letter.
    """
    texts = [" ".join((option or "").split()) for option in options]
    plain = [
        place
        for place, text in enumerate(texts)
        if text and not (_EVERY_OR_NO.fullmatch(text) or _LETTERS.fullmatch(text))
    ]

    def meant(place: int, text: str) -> list[int]:
        if plain and (found := _EVERY_OR_NO.fullmatch(text)):
            return plain if found[1].lower() in ("all", "both") else []
        if found := _LETTERS.fullmatch(text):
            letters = re.findall(r"\b[A-J]\b", (found[1] or found[2]).upper())
            # Among vitamins or blood groups, a letter is an option's own text.
            named = [texts.index(one) if one in texts else ord(one) - ord("A") for one in letters]
            if {*named} <= {*plain} and (max(named) < place or {*letters} <= {*texts}):
                return sorted({*named}) if found[1] else []
        return [place]

    return [meant(place, text) for place, text in enumerate(texts) if text]


def _without(negation: re.Match[str]) -> str:
    """The text that it was found in, affirmed."""
    if negation.re is _FALSE:
        kept = f"{negation[1]} true"
    elif negation[0].startswith(" "):
        kept = ""
    else:
        kept = auxiliary_of(negation[1] or "can").lower()
    return negation.string[: negation.start()] + kept + negation.string[negation.end() :]
