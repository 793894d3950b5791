"""A label's name as plain words."""

import re

import regex

_SHORT_WORD = "(?:A[dmnst]|B[ey]|[DGNST]o|I[dfnst]|M[ey]|O[fknr]|U[ps]|Vs|We)"
# Two small letters must come first, which leaves "iPhone", "McCoy", "MySQL" and "DDoS" whole.
# English words of one or two letters are the exception.
_CAMEL_HUMP = regex.compile(
    r"(?<=\p{Ll}{2})(?=\p{Lu})"
    r"|(?<=\p{Lu}{2}|\d|\p{Ll}[AI]|\b(?:At|By|In|Is|No|On|To))(?=\p{Lu}\p{Ll}{2})"
    rf"|(?<=(?:\p{{Ll}}|\p{{Lu}}{{2}}){_SHORT_WORD})(?=\p{{Lu}}\p{{L}})"
    rf"|(?<=\p{{Lu}}{{2}})(?={_SHORT_WORD}\p{{Lu}}\p{{L}})"
)
_CODE = re.compile(
    r"true|false|yes|no|[a-z]{1,2} ?\d+[a-z]?"
    r"|(label|class|category|cat|type|topic|cluster|group|intent|tag|code|relation|rel)"
    r"( ?\d+| [a-z])"
)
_LONGEST_ACRONYM = 4


def plain_words(name: str) -> str:
    """Turn "card_arrival", "CardArrival" or "{card arrival}" into "card arrival"."""
    name = name.strip()
    words = re.sub(r"[_{}]", " ", name).split()
    if name.isupper() and any(word.isalpha() and len(word) > _LONGEST_ACRONYM for word in words):
        return " ".join(words).lower()
    if " " not in name and _CAMEL_HUMP.search(name):
        words = _CAMEL_HUMP.sub(" ", " ".join(words)).split()
        words = [word.lower() if word.istitle() else word for word in words]
    return " ".join(words) or name


def is_code(name: str) -> bool:
    """Whether `name` tells a language model nothing, as 0, T3, LABEL_1 and True do."""
    words = plain_words(name).lower().replace("-", " ")
    has_word = not words.isascii() or re.search("[a-z]{2}|[a-z][&+#]", words)
    return not has_word or _CODE.fullmatch(words) is not None
