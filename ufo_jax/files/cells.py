"""One cell → a text, a list or an offset."""

import re
import unicodedata
from collections.abc import Sequence

from ufo_jax.files.nested import structure
from ufo_jax.files.table import shown

_INVISIBLE = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": "", "\ufeff": "", "\0": ""})


class CellError(ValueError):
    """A cell cannot play its role. The message follows the name of the role."""


def tidy(text: str) -> str:
    """Texts that look the same become the same: a tokenizer tells "é" from "e" and an accent."""
    if text.isascii():
        return text.replace("\0", "")
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE))


def as_text(value: object) -> str:
    if isinstance(value, list | dict):
        mend = "give one"
        if isinstance(value, dict):  # YAML makes an object of "Error: card declined".
            mend = "put it in quotes, or name a field with --column ROLE=NAME.FIELD"
        raise CellError(f"is {shown(value)}, not a text; {mend}")
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else tidy(str(value)).strip()


def as_list(value: object, separators: str) -> Sequence[object]:
    """A real list, one written as JSON or Python, or a text cut at one of the `separators`."""
    if isinstance(value, list):
        return value
    text = as_text(value)
    if text.startswith("[") and text.endswith("]"):
        if isinstance(written := structure(text), list):
            return written
        raise CellError(f'{shown(text)} is not a valid list; write it as ["first", "second"]')
    for separator in separators:
        if separator in text:
            return text.split(separator)
    return [text] if text else []


def as_offset(value: object) -> int | None:
    if not (text := as_text(value)):
        return None
    # pandas writes 12.0 for 12 in a column that has gaps.
    if whole := re.fullmatch(r"([0-9]{1,9})(\.0{1,2})?", text):
        return int(whole[1])
    raise CellError(f"is {shown(text)}; give a whole number of characters, counted from 0")
