"""One record's cells → a task's item."""

from ufo_jax.files.cells import CellError, as_list, as_offset, as_text, tidy
from ufo_jax.files.columns import ColumnRoles
from ufo_jax.files.limits import MAX_OPTIONS
from ufo_jax.files.names import LIST_STEMS, OPTIONAL_ROLES
from ufo_jax.files.nested import cell_at
from ufo_jax.files.table import DoubtfulCell, Origin, TableRow, shown

Field = str | int | list[str]
Item = str | tuple[str, str] | dict[str, Field]


def offered_answers(item: Item) -> list[str]:
    """The answers that an item brings with it, as a question does."""
    answers = item.get("options") or item.get("candidates") if isinstance(item, dict) else None
    return answers if isinstance(answers, list) else []


def item_of(record: TableRow, layout: ColumnRoles, origin: Origin) -> Item:
    """Raises CellError, with a whole sentence, for a row that has no usable item."""
    if text := _plain_text(record, layout):
        return text
    optional = OPTIONAL_ROLES.get(layout.kind, ())
    fields: dict[str, Field] = {}
    for role, columns in layout.columns.items():
        if role == "label":
            continue
        try:
            cells = [checked_cell(record, column, origin) for column in columns]
            # A template's column is a text, even if it is called "options".
            value = _field("text" if layout.kind == "classification" else role, cells)
        except CellError as error:
            raise CellError(f"the {role} cell {error}") from None
        if value is not None and value not in ("", []):
            fields[role] = value
        elif role not in optional:
            raise CellError(f"the {role} cell is empty; fill it in or remove the row")
    if isinstance(offset := fields.get("pronoun_offset"), int):
        written = "\n".join(str(cell_at(record.cells, name)) for name in layout.columns["text"])
        fields["pronoun_offset"] = _offset_after_tidying(written, offset, str(fields["pronoun"]))
    if layout.kind == "classification" and len(fields) == 1:
        return str(fields["text"])
    if layout.kind == "entailment":
        return str(fields["premise"]), str(fields["hypothesis"])
    return fields


def _plain_text(record: TableRow, layout: ColumnRoles) -> str | None:
    """The usual item, a classification's one cell of text, by a short way."""
    columns = layout.columns
    if layout.kind != "classification" or len(columns) != 1 + ("label" in columns):
        return None
    names = columns.get("text", ())
    cell = record.cells.get(names[0]) if len(names) == 1 else None
    return tidy(cell).strip() if type(cell) is str else None


def checked_cell(record: TableRow, column: str, origin: Origin) -> object:
    value = cell_at(record.cells, column)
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
        return "\n".join(filter(None, map(as_text, values)))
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
