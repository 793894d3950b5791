"""Lists and objects inside a cell, whether they are real or written out as text."""

import ast
import re
import warnings
from collections.abc import Mapping

from ufo_jax.files.json_records import DECODER

_PYTHON_STRING = re.compile(r"""(?<!\\)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")""")
_BRACKETS = ("[]", "{}", "()")


def structure(value: object) -> object:
    """The list or object that a text spells in JSON or Python. Any other value stays as it is."""
    if not isinstance(value, str) or (text := value.strip())[:1] + text[-1:] not in _BRACKETS:
        return value
    try:
        return DECODER.decode(text)
    except (ValueError, RecursionError):
        pass
    # pandas saves a list as ['a', 'b'] and an array as ['a' 'b'], which Python would join.
    if not _PYTHON_STRING.sub("", text[1:-1]).strip(", \n"):
        text = f"[{','.join(_PYTHON_STRING.findall(text))}]"
    try:
        with warnings.catch_warnings(action="error"):
            read = ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value
    if isinstance(read, list | tuple):
        return list(read)
    return read if isinstance(read, dict) else value


def cell_at(cells: Mapping[str, object], path: str) -> object:
    """A column's cell, or a field inside one, as in "data.text" or "answers.0.value"."""
    if path in cells:
        return cells[path]
    column = max((name for name in cells if path.startswith(f"{name}.")), key=len, default=None)
    if column is None:
        return None
    value = structure(cells[column])
    for step in path[len(column) + 1 :].split("."):
        value = field(value, step)
    return value


def field(value: object, step: str) -> object:
    """An object's key or a list's place. A key of a list is that key of each of its members."""
    if isinstance(value, dict):
        return value.get(step)
    if not isinstance(value, list):
        return None
    if re.fullmatch("[0-9]{1,9}", step):
        return value[int(step)] if int(step) < len(value) else None
    found = [inner for member in value if (inner := field(member, step)) is not None]
    return [one for inner in found for one in members(inner)] if found else None


def members(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]
