"""Lists and objects inside a cell, whether they are real or written out as text."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce

from ufo_jax.files.table import TypedCell, shown

_PYTHON_STRING = re.compile(r"""(?<!\\)(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")""")
_BRACKETS = ("[]", "{}", "()")


def unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(result := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {shown(key)} twice; keep one")
    return result


class _Fraction(TypedCell):
    """It stays as it was written: the label 1.10 is not 1.1."""

    value = property(float)


# Not strict: tabs may stand in strings.
DECODER = json.JSONDecoder(
    object_pairs_hook=unique_keys,
    parse_float=_Fraction,
    parse_constant=lambda name: None if name == "NaN" else name,
    strict=False,
)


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
    return list(read) if type(read) is tuple else read if isinstance(read, list | dict) else value


def cell_at(cells: Mapping[str, object], path: str) -> object:
    """A column's cell, or a field inside one, as in "data.text" or "answers.0.value"."""
    if path in cells:
        return cells[path]
    column = max((name for name in cells if path.startswith(f"{name}.")), key=len, default=None)
    if column is None:
        return None
    return reduce(field, path[len(column) + 1 :].split("."), structure(cells[column]))


def columns_holding(paths: Iterable[str], header: Sequence[str]) -> list[str]:
    """The columns in which `cell_at` finds these paths."""
    found = (
        max((name for name in header if f"{path}.".startswith(f"{name}.")), key=len, default=None)
        for path in paths
    )
    return [name for name in dict.fromkeys(found) if name is not None]


def field(value: object, step: str) -> object:
    """An object's key or a list's place. A key of a list is that key of each of its members."""
    if isinstance(value, dict):
        return value.get(step)
    if not isinstance(value, list):
        return None
    if re.fullmatch("[0-9]{1,9}", step):
        return value[int(step)] if int(step) < len(value) else None
    found = [inner for member in value if (inner := field(member, step)) is not None]
    return [member for inner in found for member in members(inner)] if found else None


def select(value: object, path: str) -> list[object]:
    """The values at a path such as "messages@role=user/content", or at several with commas between.

    A step is a pattern for keys, a list's place, or "." to stay. It goes through a list to its
    members. "@key=pattern" keeps the members whose key fits in lower case; an absent one is empty.
    """
    return [found for _, found in named_values(value, path)]


def named_values(value: object, path: str, name: str = "") -> Iterator[tuple[str, object]]:
    """`select`, each with its question: a pattern's group, or Label Studio's `from_name`."""
    for own in path.split(","):
        found = [(name, value)]
        for step in own.split("/"):
            found = [inner for outer in found for inner in _step(*outer, *step.split("@"))]
        yield from found


@lru_cache(maxsize=256)
def fitting_keys(pattern: str, keys: tuple[str, ...]) -> list[tuple[str, re.Match[str]]]:
    """Cached, since a file's objects have the same keys again and again."""
    return [(key, fit) for key in keys if (fit := re.fullmatch(pattern, str(key)))]


def _step(name: str, value: object, keys: str, *tests: str) -> Iterator[tuple[str, object]]:
    found: list[tuple[str, object, dict[str, object], str]] = []  # with its object and its key
    if keys in ("", "."):
        found = [(name, value, {}, "")]
    elif keys.isdecimal():
        listed = found_list if isinstance(found_list := structure(value), list) else []
        found = [(name, inner, {}, "") for inner in listed[int(keys) :][:1]]
    else:
        for owner in (own for own in members(structure(value)) if isinstance(own, dict)):
            for key, fit in fitting_keys(keys, tuple(owner)):
                question = fit[1] if fit.re.groups else owner.get("from_name", name)
                found.append((str(question), owner[key], owner, key))
    for question, inner, owner, key in found:
        if not tests:
            yield question, inner
        for place, member in enumerate(members(structure(inner)) if tests else ()):
            for tested, _, pattern in (test.partition("=") for test in tests if test):
                # Argilla's flat export keeps a status for each answer in a list beside them.
                beside = owner.get(f"{key}.{tested}")
                beside = beside and field(structure(beside), str(place))
                own = member.get(tested) if isinstance(member, dict) else beside
                if not re.fullmatch(pattern, "" if own is None else str(own).lower(), re.DOTALL):
                    break
            else:
                yield question, member


def members(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]
