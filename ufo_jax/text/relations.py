"""A relation's name as a claim about {head} and {tail}."""

import re

from ufo_jax.text.english import AUXILIARIES, PREPOSITIONS, is_past, is_verb, third_person
from ufo_jax.text.names import plain_words

_NAMESPACE = re.compile(r"\A(?:[a-z]+:|/(?:[^/]+/)+)(?=.)")
_TWO_ROLES = re.compile(r"([A-Z][a-z]+)-([A-Z][a-z]+)")
_STATE = re.compile(
    r"located|based|headquartered|married|related|known|used|made|situated|associated|affiliated"
    r"|connected|contained|employed|owned|caused|composed|part|similar|next|close|equal|opposite"
)
_EVENT = re.compile(r"born|founded|educated|buried|named|built|established|published|released")
_PLURAL_ROLE = re.compile(r"\w+(ers|ors|ees|ents|ings|ies|ates|ss|us)|friends|colleagues|alias")


def relation_words(name: str) -> str:
    """Turn "per:city_of_birth" into "city of birth"."""
    words = plain_words(_NAMESPACE.sub("", name)).replace("-", " ").replace("/", " or ").split()
    return " ".join(word.lower() if word.istitle() else word for word in words) or name


def relation_claim(name: str) -> str:
    phrase = relation_words(name)
    words = phrase.lower().split()
    if _TWO_ROLES.fullmatch(name) and not {*words} & {*PREPOSITIONS, *AUXILIARIES}:
        return f"{{head}} is the {words[0]} and {{tail}} is the {words[1]}."
    verb = _verb_phrase(phrase, is_attribute=_NAMESPACE.match(name) is not None)
    return f"{{head}} {verb} {{tail}}." if verb else f"The {phrase} of {{head}} is {{tail}}."


def _verb_phrase(phrase: str, *, is_attribute: bool) -> str | None:
    """What stands between head and tail, or None where the phrase names an attribute."""
    words = phrase.lower().split()
    first, last = words[0], words[-1]
    conjugated = " ".join([third_person(first), *phrase.split()[1:]])
    if first in AUXILIARIES:
        return phrase
    if last in PREPOSITIONS:
        if first in PREPOSITIONS or _STATE.fullmatch(first):
            return f"is {phrase}"
        if last == "by" or _EVENT.fullmatch(first):
            return f"was {phrase}"
        if is_past(first) or (first.endswith("s") and not _PLURAL_ROLE.fullmatch(first)):
            return phrase
        if last == "of":
            return f"is the {phrase}"
        return conjugated if is_verb(first) else f"is {phrase}"
    if is_attribute or "of" in words:
        return None
    if is_past(first):
        return phrase
    if first.endswith("s") and (is_verb(first) or not _PLURAL_ROLE.fullmatch(first)):
        return phrase
    return conjugated if is_verb(first) and len(words) == 1 else None
