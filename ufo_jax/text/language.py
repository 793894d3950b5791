"""Tell whether texts are in another language than English."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import regex

# These two bound the work, and more of either seldom changes the verdict.
_SAMPLE_TEXTS = 32
_SAMPLE_CHARACTERS = 200
# The detector gives short foreign sentences more than this, and English ones very seldom.
_SURE = 0.6
# A name or a code is in no language, so a text needs two small words or letters without case.
_PROSE = regex.compile(r"\b\p{Ll}\p{L}|\p{Lo}")
# Words that settle most English texts with no detector.
_ENGLISH = regex.compile(r"(?i)\b(the|and|you|it|this|that|with|have|what|how|why|can|not)\b")


def looks_foreign(texts: Sequence[str]) -> bool:
    """Whether most of an even sample of `texts` is clearly not English."""
    sample = texts[:: math.ceil(len(texts) / _SAMPLE_TEXTS) or 1]
    openings = [text[:_SAMPLE_CHARACTERS].encode(errors="replace").decode() for text in sample]
    doubtful = [
        one for one in openings if len(_PROSE.findall(one)) > 1 and not _ENGLISH.search(one)
    ]
    if len(doubtful) <= len(sample) / 2:
        return False
    try:
        guesses = [_detector().classify(text) for text in doubtful]
    except Exception:  # It serves only a notice, which must never stop a fit or an answer.
        return False
    foreign = sum(code not in ("en", "zxx") and sure > _SURE for code, sure in guesses)
    return foreign > len(sample) / 2


@functools.cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # Slow, and seldom needed.

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
