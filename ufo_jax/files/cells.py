"""One cell → a text, a list or an offset."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Sequence

from ufo_jax.files.json_records import DECODER
from ufo_jax.files.table import shown

_PYTHON_STRING = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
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
        raise CellError(f"is {shown(value)}, not a text; give one text")
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else tidy(str(value)).strip()


def as_list(value: object, separators: str) -> Sequence[object]:
    """A real list, one written as JSON or Python, or a text cut at one of the `separators`."""
    if isinstance(value, list):
        return value
    text = as_text(value)
    if text.startswith("[") and text.endswith("]"):
        return _written_list(text)
    for separator in separators:
        if separator in text:
            return text.split(separator)
    return [text] if text else []


def _written_list(text: str) -> list[object]:
    try:
        return DECODER.decode(text)
    except (ValueError, RecursionError):
        pass
    # pandas saves a list as ['a', 'b'] and an array as ['a' 'b'], which Python would join.
    if not _PYTHON_STRING.sub("", text[1:-1]).strip(", \n"):
        try:
            with warnings.catch_warnings(action="error"):
                return [ast.literal_eval(string) for string in _PYTHON_STRING.findall(text)]
        except (ValueError, SyntaxError):
            pass
    raise CellError(f'{shown(text)} is not a valid list; write it as ["first", "second"]')


def as_offset(value: object) -> int | None:
    if not (text := as_text(value)):
        return None
    # pandas writes 12.0 for 12 in a column that has gaps.
    if whole := re.fullmatch(r"([0-9]{1,9})(\.0{1,2})?", text):
        return int(whole[1])
    raise CellError(f"is {shown(text)}; give a whole number of characters, counted from 0")
