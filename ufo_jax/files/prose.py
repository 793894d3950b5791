"""Tell sentences from names, codes and word lists."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"""(?<!\S)["'“‘(¿¡]*+([^\W\d_][^\s\d_\\/|@=\[{]*+)(?!\S)""")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_LOOKED_AT = 400  # characters


def is_prose(cell: object) -> bool:
    """Three words, or five if each has a capital, as those of a name or a date do."""
    if not isinstance(cell, str):
        return False
    words = _WORD.findall(cell, 0, _LOOKED_AT)
    if len(words) >= (5 if all(word[0].isupper() for word in words) else 3):
        return True
    return len(_UNSPACED.findall(cell, 0, _LOOKED_AT)) >= 6


def mostly_prose(cells: Iterable[object]) -> bool:
    verdicts = [is_prose(cell) for cell in cells if cell not in (None, "")]
    return 2 * sum(verdicts) >= len(verdicts) > 0
