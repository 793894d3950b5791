"""Labels' names as plain words."""

import re
from collections import Counter
from collections.abc import Sequence

from ufo_jax.errors import notices
from ufo_jax.tasks.items import as_text
from ufo_jax.tasks.labels import Label, listing

# Two small letters must come first, which leaves "iPhone" and "McCoy" whole.
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_CODE = re.compile(
    r"true|false|yes|no|[a-z]{1,2} ?\d+[a-z]?"
    r"|(label|class|category|cat|type|topic|cluster|group|intent|tag|code|relation|rel)"
    r"( ?\d+| [a-z])"
)
_LONGEST_ACRONYM = 4


def plain_words(label: Label) -> str:
    """Turn "card_arrival", "CardArrival" or "{card arrival}" into "card arrival"."""
    text = as_text(label).strip()
    words = re.sub(r"[_{}]", " ", text).split()
    if text.isupper() and any(word.isalpha() and len(word) > _LONGEST_ACRONYM for word in words):
        return " ".join(words).lower()
    if " " not in text and _CAMEL_HUMP.search(text):
        words = _CAMEL_HUMP.sub(" ", " ".join(words)).split()
        words = [word.lower() if word.istitle() else word for word in words]
    return " ".join(words) or text


def distinct_words(labels: Sequence[Label]) -> list[str]:
    """`plain_words` of each label, except where that would make two of them the same."""
    words = [plain_words(label) for label in labels]
    counts = Counter(words)
    return [
        word if counts[word] == 1 else as_text(label)
        for word, label in zip(words, labels, strict=True)
    ]


def is_meaningful(label: Label) -> bool:
    """False for a name that tells a language model nothing, such as 0, T3, LABEL_1 or True."""
    words = plain_words(label).lower().replace("-", " ")
    if not isinstance(label, str) or _CODE.fullmatch(words):
        return False
    return not words.isascii() or re.search("[a-z]{2}|[a-z][&+#]", words) is not None


def report_meaningless(labels: Sequence[Label]) -> None:
    if labels:
        notices.warning(
            "the names of the labels %s say nothing, so they need examples; "
            "descriptions={LABEL: SENTENCE} (--describe LABEL=TEXT) would help",
            listing(labels),
        )
