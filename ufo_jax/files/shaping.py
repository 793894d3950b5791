"""One record's cells → a task's item, and its label."""

from typing import Any

from ufo_jax.files.cells import CellError, as_list, as_offset, as_text, tidy
from ufo_jax.files.columns import Layout
from ufo_jax.files.limits import MAX_LABEL_CHARACTERS, MAX_OPTIONS
from ufo_jax.files.names import LIST_STEMS, REQUIRED_ROLES
from ufo_jax.files.table import DoubtfulCell, Origin, Record, shown
from ufo_jax.tasks.labels import is_missing


def _offered_answers(item: Any) -> list[str]:
    """The answers that an item brings with it, as a question does."""
    fields = item if isinstance(item, dict) else {}
    return [*fields.get("options", ()), *fields.get("candidates", ())]


def is_minus_one(value: Any) -> bool:
    return str(value).strip().replace("−", "-") in ("-1", "-1.0")


def item_of(record: Record, layout: Layout, origin: Origin) -> Any:
    """Raises CellError, with a whole sentence, for a row that has no usable item."""
    required = REQUIRED_ROLES[layout.kind]
    fields: dict[str, Any] = {}
    for role, columns in layout.columns.items():
        if role == "label":
            continue
        try:
            value = _field(role, [_cell(record, column, origin) for column in columns])
        except CellError as error:
            raise CellError(f"the {role} cell {error}") from None
        if value not in (None, "", []):
            fields[role] = value
        elif role in required:
            raise CellError(f"the {role} cell is empty; fill it in or remove the row")
    if "pronoun_offset" in fields:
        written = str(record.cells[layout.columns["text"][0]])
        fields["pronoun_offset"] = _offset_after_tidying(written, fields)
    if layout.kind == "classification":
        return fields["text"]
    return (fields["premise"], fields["hypothesis"]) if layout.kind == "entailment" else fields


def label_of(record: Record, column: str, item: Any, origin: Origin, *, multi_label: bool) -> Any:
    try:
        value = _cell(record, column, origin)
        if multi_label:
            return _labels(value, record, origin)
        if isinstance(value, list):
            raise CellError(f"is the list {shown(value)}; give one label, or pass --multi-label")
        return _label(value, _offered_answers(item))
    except CellError as error:
        raise origin.error(f"the label {error}", record.place) from None


def _cell(record: Record, column: str, origin: Origin) -> Any:
    value = record.cells.get(column)
    if isinstance(value, DoubtfulCell):
        message = f"{shown(value)} {value.reason}"
        if not value.usable:
            raise CellError(message)
        origin.notice(f"doubt in {column}", message, record.place)
    return value


def _field(role: str, values: list[Any]) -> Any:
    if role == "pronoun_offset":
        return as_offset(values[0])
    if role not in LIST_STEMS:
        return as_text(values[0])
    members = values if len(values) > 1 else as_list(values[0], "|\n;")
    if len(members) > MAX_OPTIONS:
        raise CellError(f"lists more than {MAX_OPTIONS:,}; keep the likely ones")
    texts = [as_text(member) for member in members]
    while texts and not texts[-1]:
        texts.pop()
    if "" in texts:  # closing the gap would change what a letter means
        raise CellError(f"has a gap at place {texts.index('') + 1}; fill it or move the rest up")
    uncut = len(values) == 1 and texts == [tidy(str(values[0])).strip()]
    if uncut and "," in texts[0]:
        raise CellError(f'{shown(texts[0])} may be one or several; write ["first", "second"]')
    return texts


def _offset_after_tidying(written: str, fields: dict[str, Any]) -> int:
    offset = fields["pronoun_offset"]
    shifted = len(tidy(written[:offset]).lstrip())
    fits = fields["text"][shifted:].lower().startswith(fields["pronoun"].lower())
    return shifted if fits else offset


def _label(value: Any, offered: list[str]) -> Any:
    text = as_text(value)
    if text in offered:
        return text
    if is_missing(text) or is_minus_one(text):
        return None
    if len(text) > MAX_LABEL_CHARACTERS:
        raise CellError(
            f"is longer than {MAX_LABEL_CHARACTERS:,} characters; check that the right column "
            "holds the labels"
        )
    return value if isinstance(value, int) else text


def _labels(value: Any, record: Record, origin: Origin) -> list[Any] | None:
    """An empty list says that no label applies; an empty cell, that nobody has said."""
    if isinstance(value, int):
        value = [value]
    members = as_list(value, "|;\n,")
    if isinstance(value, str) and len(members) > 1 and as_text(value).split(",") == members:
        origin.notice(
            "commas",
            f'{shown(value)} is read as {len(members)} labels; write ["a, b"] for one label that '
            "holds a comma",
            record.place,
        )
    labels = [label for member in members if (label := _label(member, [])) is not None]
    said_none = not members and value is not None and bool(str(value).strip())
    return labels if labels or said_none else None
