"""One record's cells → a task's item, and its label."""

from ufo_jax.files.cells import CellError, as_list, as_offset, as_text, tidy
from ufo_jax.files.columns import ColumnRoles
from ufo_jax.files.limits import MAX_LABEL_CHARACTERS, MAX_OPTIONS
from ufo_jax.files.names import LIST_STEMS, REQUIRED_ROLES
from ufo_jax.files.table import DoubtfulCell, Origin, TableRow, shown
from ufo_jax.tasks.labels import Label, is_missing

Field = str | int | list[str]
Item = str | tuple[str, str] | dict[str, Field]
Labels = Label | list[Label]  # a row's label, or with several a row, its labels


def _offered_answers(item: Item | None) -> list[str]:
    """The answers that an item brings with it, as a question does."""
    answers = item.get("options") or item.get("candidates") if isinstance(item, dict) else None
    return answers if isinstance(answers, list) else []


def is_minus_one(value: object) -> bool:
    return str(value).strip().replace("−", "-") in ("-1", "-1.0")


def item_of(record: TableRow, layout: ColumnRoles, origin: Origin) -> Item:
    """Raises CellError, with a whole sentence, for a row that has no usable item."""
    required = REQUIRED_ROLES[layout.kind]
    fields: dict[str, Field] = {}
    for role, columns in layout.columns.items():
        if role == "label":
            continue
        try:
            value = _field(role, [_cell(record, column, origin) for column in columns])
        except CellError as error:
            raise CellError(f"the {role} cell {error}") from None
        if value is not None and value not in ("", []):
            fields[role] = value
        elif role in required:
            raise CellError(f"the {role} cell is empty; fill it in or remove the row")
    if isinstance(offset := fields.get("pronoun_offset"), int):
        written = str(record.cells[layout.columns["text"][0]])
        fields["pronoun_offset"] = _offset_after_tidying(written, offset, str(fields["pronoun"]))
    if layout.kind == "classification":
        return str(fields["text"])
    if layout.kind == "entailment":
        return str(fields["premise"]), str(fields["hypothesis"])
    return fields


def label_of(
    record: TableRow, column: str, item: Item | None, origin: Origin, *, multi_label: bool
) -> Labels | None:
    try:
        value = _cell(record, column, origin)
        if multi_label:
            return _labels(value, record, origin)
        if isinstance(value, list):
            raise CellError(f"is the list {shown(value)}; give one label, or pass --multi-label")
        return _label(value, _offered_answers(item))
    except CellError as error:
        raise origin.error(f"the label {error}", record.place) from None


def _cell(record: TableRow, column: str, origin: Origin) -> object:
    value = record.cells.get(column)
    if isinstance(value, DoubtfulCell):
        message = f"{shown(value)} {value.reason}"
        if not value.usable:
            raise CellError(message)
        origin.notice(f"doubt in {column}", message, record.place)
    return value


def _field(role: str, values: list[object]) -> Field | None:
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


def _offset_after_tidying(written: str, offset: int, pronoun: str) -> int:
    shifted = len(tidy(written[:offset]).lstrip())
    fits = as_text(written)[shifted:].lower().startswith(pronoun.lower())
    return shifted if fits else offset


def _label(value: object, offered: list[str]) -> Label | None:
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


def _labels(value: object, record: TableRow, origin: Origin) -> list[Label] | None:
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
