"""Read an item's fields, whether it is a mapping, a data frame's row or a plain sequence."""

import re
import reprlib
from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np

from ufo_jax.errors import InputError

Fields = dict[str, object]


def plain(value: object) -> object:
    """numpy's and Arrow's scalars as Python's, and bytes as text."""
    if isinstance(value, np.generic):
        value = value.item()
    elif hasattr(value, "as_py"):
        value = value.as_py()
    if not isinstance(value, bytes):
        return value
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise InputError(f"{reprlib.repr(value)} is not UTF-8; decode it to text first") from None


def is_absent(value: object) -> bool:
    """None, blank text, or what a data frame puts in an empty cell."""
    if isinstance(value, str | bytes):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_text(value: object) -> str:
    """A cell as text. Data frames turn a column of whole numbers with gaps into floats."""
    value = plain(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def excerpt(text: str) -> str:
    """Enough of a text to find its row by."""
    return text if len(text) <= 40 else f"{text[:40]}…"


def is_list(value: object) -> TypeGuard[Sequence[object]]:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1


def read_fields(item: Any, names: Sequence[str], optional: Sequence[str] = ()) -> Fields:
    """The item's cells by lower-case name. A sequence holds `names`, then `optional`, in order."""
    if hasattr(item, "_asdict"):
        item = item._asdict()
    elif isinstance(item, np.void) and item.dtype.names:
        item = {name: item[name] for name in item.dtype.names}
    if hasattr(item, "items") and any(isinstance(key, str) for key, _ in item.items()):
        return {str(key).strip().lower(): value for key, value in item.items()}
    cells = list(item) if is_list(item) else [item]
    if hasattr(item, "items"):
        cells = [value for _, value in item.items()]
    if not len(names) <= len(cells) <= len(names) + len(optional):
        shape = "one text" if len(names) == 1 else f"({', '.join(names)})"
        raise InputError(
            f"the item {reprlib.repr(item)} has the wrong shape; "
            f"give {shape}, or a mapping with {' and '.join(map(repr, names))}"
        )
    return dict(zip((*names, *optional), cells, strict=False))


def read_text(fields: Fields, name: str) -> str:
    """The text under `name`, unchanged, so that offsets into it stay right."""
    if name not in fields:
        raise InputError(
            f"the item has no {name!r}, only {reprlib.repr(list(fields))}; add or rename that field"
        )
    value = plain(fields[name])
    if is_absent(value):
        raise InputError(f"the {name} is empty; fill it in or leave the row out")
    if not isinstance(value, str):
        raise InputError(f"the {name} is {reprlib.repr(value)}, which is not text; give a string")
    return value


def read_name(fields: Fields, name: str) -> str:
    """What goes into a hypothesis. Unlike a text it may be a number, such as a year."""
    value = fields.get(name)
    is_number = isinstance(value, int | float | np.number) and np.isfinite(value)
    return as_text(value) if is_number else read_text(fields, name).strip()


def read_slots(fields: Fields, noun: str) -> list[Any]:
    """The list under `noun` + "s", or the cells `noun`_1, `noun`_2…, with None for empty cells."""
    cells = fields.get(f"{noun}s")
    if is_absent(cells):
        matches = (re.fullmatch(rf"{noun}[_ ]?(\d+)", key) for key in fields)
        numbered = sorted((int(match[1]), match[0]) for match in matches if match)
        slots = [None if is_absent(fields[key]) else plain(fields[key]) for _, key in numbered]
    elif is_list(cells):
        slots = [plain(cell) for cell in cells]
        if any(map(is_absent, slots)):
            raise InputError(f"one of the {noun}s is empty; fill it in or remove it")
    else:
        raise InputError(f"the {noun}s are {reprlib.repr(cells)}; give them as a list of strings")
    for slot in slots:
        if not isinstance(slot, str | int | float | None):
            raise InputError(f"the {noun} {reprlib.repr(slot)} is not text; give a string")
    return slots
