"""Put a name in a pronoun's place and keep the sentence grammatical."""

import re

from ufo_jax.text.english import is_base_verb, is_participle

_POSSESSIVE = re.compile(r"my|mine|yours?|his|hers|its|ours?|theirs?|whose")
_REFLEXIVE = re.compile(r"\w+sel(f|ves)")
_CONTRACTION = re.compile(r"['’](s|d|ll|re|ve|m)\b", re.IGNORECASE)
_NEXT_WORD = re.compile(r"""\s+["“‘`(]*(\w+(?:-\w+)*)""")
_PERFECT = re.compile(r"\s+(been|got|had|never been|already|better)\b")
_NEXT_VERB = re.compile(
    r"(?:\s+(?:not|never|ever|just|also|always|once|long|since|all|both|\w{3,}(?<!p)ly)\b)*"
    r"\s+(\w+)"
)
_EXPANDED = {"s": "is", "d": "would", "ll": "will", "re": "are", "ve": "have", "m": "is"}

# Words that cannot open what "her" owns, so that "her" before them is an object.
_NOT_OWNED = re.compile(
    r"an?|the|this|that|these|those|some|any|no|another|enough|both|all|my|your|his|her|its|our"
    r"|their|i|you|he|she|it|we|they|him|them|(some|any|no|every)(thing|one|body|where)"
    r"|and|or|but|nor|so|if|as|than|because|since|while|when|where|why|how|what|who|which|whether"
    r"|until|unless|though|although|to|of|in|into|on|onto|at|by|for|from|with|without|within|about"
    r"|after|before|during|over|under|through|throughout|across|against|along|around|among|behind"
    r"|between|towards?|upon|via|like|despite|up|down|out|off|away|aside|apart|again|alone|alive"
    r"|here|there|now|today|tonight|tomorrow|yesterday|too|not|never|twice|once|instead|anyway"
    r"|anymore|ever|often|soon|well|is|are|was|were|be|been|being|has|have|had|do|does|did|would"
    r"|could|should|go|say|tell|know|come|get|feel|see|take|make|find|leave|become"
)
_NOT_ADVERB = re.compile(
    r"family|ally|belly|reply|rally|assembly|only|early|daily|weekly|monthly|yearly|lovely|elderly"
    r"|friendly|lonely|lively|newly|highly|recently|critically|widely|previously|supply|jelly"
)
# Words that can be owned ("hurt her back"), except after a verb like these ("took her back").
_TAKES_OBJECT = re.compile(
    r"\b(let(s|ting)?|(tak|giv|driv)(es?|ing|en)|took|gave|drove|brought|sen[dt]s?|saw|met"
    r"|(bring|call|walk|want|welcome|text|phone|visit|win|won|get|got|paid|pay)(s|e?d|ing)?)\s+\Z",
    re.IGNORECASE,
)
_PLACE_OR_TIME = re.compile(
    r"\s+(back|home|inside|outside|very much|later(?!\s+\w)"
    r"|(last|next|every) (night|day|week|month|year|time))\b"
)
_ALWAYS_OBJECT = re.compile(r"\b(let|lets|letting)\s+\Z", re.IGNORECASE)
# A verb of giving needs a receiver, and "her" is that unless "to" or a particle supplies one.
_GIVES = re.compile(
    r"\b(giv(es?|en|ing)|gave|(hand|offer|lend|send)(s|ed|ing)?|lent|sent|owe[sd]?)\s+\Z",
    re.IGNORECASE,
)
_NO_GIFT = re.compile(
    r"\s+(own|first|last|final|best)\b"
    r"|(\s+[\w'’-]+){1,2}?\s+(to|away|back|up|over|in|into|an?|the|some)\b"
)
_CONTEXT = 40


def put_name(before: str, pronoun: str, after: str, name: str) -> str:
    """`before` + `pronoun` + `after`, with `name` in the form that the pronoun had."""
    word, *_ = re.split("['’]", pronoun, maxsplit=1)
    after = pronoun[len(word) :] + after
    if word.istitle() and word != "I":
        name = name[:1].upper() + name[1:]
    elif re.match(r"(The|An?) [a-z]", name) and before.strip():
        name = name[0].lower() + name[1:]
    word = word.lower()
    if contraction := _CONTRACTION.match(after):
        ending, after = contraction[1].lower(), after[contraction.end() :]
        return f"{before}{name} {_expand(ending, after)}{after}"
    if _POSSESSIVE.fullmatch(word) or (word == "her" and _her_is_possessive(before, after)):
        return f"{before}{possessive(name)}{after}"
    if _REFLEXIVE.fullmatch(word):
        return f"{before}{name} {word}{after}"
    return f"{before}{name}{after}"


def possessive(name: str) -> str:
    if name.endswith(("'s", "’s", "s'", "s’")):
        return name
    is_plural = name.endswith("s") and not name.endswith("ss") and name.split()[-1].islower()
    return f"{name}'" if is_plural else f"{name}'s"


def _expand(ending: str, after: str) -> str:
    """A participle makes "'d" into "had". It cannot decide "'s": "she's tired"."""
    if ending in ("s", "d") and _PERFECT.match(after):
        return "has" if ending == "s" else "had"
    verb = _NEXT_VERB.match(after) if ending == "d" else None
    is_perfect = verb and is_participle(verb[1]) and not is_base_verb(verb[1])
    return "had" if is_perfect else _EXPANDED[ending]


def _her_is_possessive(before: str, after: str) -> bool:
    following, before = _NEXT_WORD.match(after), before[-_CONTEXT:]
    if following is None or _NOT_OWNED.fullmatch(following[1]):
        return False
    word = following[1]
    if word.islower() and word.endswith("ly") and not _NOT_ADVERB.fullmatch(word):
        return False
    if _ALWAYS_OBJECT.search(before):
        return word in ("own", "hair", "guard")
    if _GIVES.search(before) and not _NO_GIFT.match(after):
        return False
    return not (_TAKES_OBJECT.search(before) and _PLACE_OR_TIME.match(after))
