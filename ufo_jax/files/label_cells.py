"""A row's label cell, or its 0/1 cells → its label or labels."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ufo_jax.files.cells import CellError, as_list, as_text
from ufo_jax.files.limits import MAX_LABEL_CHARACTERS
from ufo_jax.files.nested import structure
from ufo_jax.files.table import Origin, shown
from ufo_jax.tasks.labels import Label, is_minus_one, is_missing

Labels = Label | list[Any]  # a row's label, or its several labels, or its spans

SEPARATORS = "|;\n,"
_MARKS = dict.fromkeys(("1", "1.0", "true", "yes", "y", "x", "✓"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "n", ""), False
)
_WRAPPERS = ("choices", "labels", "label")
_HASH = re.compile(r"(?<=\S)#(?=\w)")  # doccano's separator, but not that of "C#" or "tier #2"


class SeveralLabels(CellError):
    """A row has several labels, where one was expected."""


def _is_mark(cell: object) -> bool:
    """Whether the cell says that a label applies or does not, or is empty."""
    return not isinstance(cell, list | dict) and as_text(cell).lower() in _MARKS


def mostly_marks(column: Iterable[object]) -> bool:
    """A column with a slip in it still counts, so that the slip is refused and no label is lost."""
    cells = [cell for cell in column if cell not in (None, "")]
    return 2 * sum(map(_is_mark, cells)) > len(cells)


def marked(cells: Mapping[str, object]) -> list[str] | None:
    """The names whose cells are 1; None if all the cells are empty."""
    for name, cell in cells.items():
        if not _is_mark(cell):
            raise CellError(
                f"{shown(name)} is {shown(cell)}; give 1 if it applies and 0 if not, or name the "
                "labels' columns with --column label=A,B"
            )
    marks = {name: as_text(cell).lower() for name, cell in cells.items()}
    return [name for name in marks if _MARKS[marks[name]]] if any(marks.values()) else None


def one_label(value: object, offered: Sequence[str] = ()) -> Label | None:
    """`offered` are the row's own answers, which are taken as written.

    Without any, -1 is kept: only the other rows can show whether it is a label.
    """
    if not isinstance(value, list | dict) and as_text(value) in offered:
        return as_text(value)
    found = _unwrapped(value)
    # "[0, 10]" may be the name of a range.
    is_name = isinstance(found, list) and found and all(map(_is_number, found))
    if not isinstance(found, list) or (is_name and isinstance(value, str)):
        found = [value if is_name else found]
    if len(found) > 1:
        raise SeveralLabels(f"is the list {shown(found)}; give one label, or pass --multi-label")
    if not found:
        return None
    if is_minus_one(found[0]) and not offered:
        return found[0] if isinstance(found[0], int) else as_text(found[0])
    return _label(found[0], offered)


def several_labels(
    value: object, known: Collection[str], origin: Origin, place: str
) -> list[Label] | None:
    """An empty list says that no label applies; an empty cell, that nobody has said."""
    found = _unwrapped(value)
    if isinstance(found, str) and as_text(found) in known:
        return [as_text(found)]
    parts = [found] if isinstance(found, int) else as_list(found, SEPARATORS)
    if isinstance(found, str) and len(parts) == 1:
        parts = _HASH.split(as_text(found))
    if isinstance(found, str) and len(parts) > 1:
        if not all(_is_balanced(str(part)) for part in parts):
            raise CellError(f'{shown(found)} cannot be cut into labels; write ["first", "second"]')
        if as_text(found) in (mark.join(map(str, parts)) for mark in ",#"):
            origin.notice(
                "cut",
                f"{shown(found)} is read as {len(parts)} labels; if it is one, write it as "
                f'["{as_text(found)[:60]}"], or declare the labels with --label',
                place,
            )
    labels = [label for part in parts if (label := _label(part)) is not None]
    return labels if labels or found == [] else None


def _unwrapped(value: object) -> object:
    """The label or list inside {"choices": [...]}, a taxonomy or {"a": 1, "b": 0}."""
    value = structure(value)
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (key := next(iter(value))) in _WRAPPERS:
        return value[key]
    if isinstance(value.get("cats"), dict):  # spaCy's
        return _unwrapped(value["cats"])
    if isinstance(paths := value.get("taxonomy"), list):
        return [" / ".join(map(as_text, as_list(path, ""))) for path in paths]
    if all(map(_is_mark, value.values())):
        return marked(value)
    raise CellError(
        f"is the object {shown(value)}; name the field that holds it, as in "
        "--column label=NAME.FIELD"
    )


def _is_number(value: object) -> bool:
    return str(value).lstrip("-").replace(".", "", 1).isdigit()


def _is_balanced(text: str) -> bool:
    return all(
        text.count(opening) == text.count(closing) for opening, closing in ("()", "[]", "{}")
    )


def _label(value: object, offered: Sequence[str] = ()) -> Label | None:
    text = as_text(value)
    if text in offered:
        return text
    if is_missing(text):
        return None
    if len(text) > MAX_LABEL_CHARACTERS:
        raise CellError(
            f"is longer than {MAX_LABEL_CHARACTERS:,} characters; check that the right column "
            "holds the labels"
        )
    return value if isinstance(value, int) else text
