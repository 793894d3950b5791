"""How a task words its labels, and what it says of those that cannot be worded."""

import re
from collections import Counter
from collections.abc import Sequence

from ufo_jax.errors import notices
from ufo_jax.tasks.items import as_text
from ufo_jax.tasks.labels import Label, listing
from ufo_jax.text.english import is_adjective
from ufo_jax.text.names import is_code, plain_words

_DIRECTION = re.compile(r"(.+?) ?\( ?e([12]), ?e[12] ?\)", re.IGNORECASE)


def split_direction(label: Label) -> tuple[str, bool]:
    """The name without a suffix such as "(e2,e1)", and whether the tail comes first."""
    name = as_text(label)
    directed = _DIRECTION.fullmatch(name)
    return (directed[1], directed[2] == "2") if directed else (name, False)


def distinct_words(labels: Sequence[Label]) -> list[str]:
    """`plain_words` of each label, except where that would make two of them the same."""
    words = [plain_words(as_text(label)) for label in labels]
    counts = Counter(words)
    return [
        word if counts[word] == 1 else as_text(label)
        for word, label in zip(words, labels, strict=True)
    ]


def are_qualities(labels: Sequence[Label]) -> bool:
    """Whether most are adjectives, such as "very negative", and so no topics."""
    heads = [name.lower().rpartition(" ")[2] for name in distinct_words(labels)]
    return 2 * sum(map(is_adjective, heads)) > len(heads)


def is_meaningful(label: Label) -> bool:
    """False for a name that tells a language model nothing, such as 0, T3, LABEL_1 or True."""
    return isinstance(label, str) and not is_code(label)


def report_meaningless(labels: Sequence[Label]) -> None:
    if labels:
        notices.warning(
            "the names of the labels %s say nothing, so they need examples; "
            "descriptions={LABEL: SENTENCE} (--describe LABEL=TEXT) would help",
            listing(labels),
        )
