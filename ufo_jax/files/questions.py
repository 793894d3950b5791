"""Questions whose options have keys, as in ARC and CommonsenseQA → a question and a plain list."""

from ufo_jax.files.cells import as_text
from ufo_jax.files.names import USUAL_NAMES, plain_name
from ufo_jax.files.nested import field, members, structure
from ufo_jax.files.table import Table, TableRow, peeked

_OPTIONS = {"options", *USUAL_NAMES["options"]} - {"answers"}
_LABELS = {"label", *USUAL_NAMES["label"]}


def flatten_questions(table: Table) -> Table:
    """`table` as it is, unless its first row is such a question."""
    if {"question", *_OPTIONS}.isdisjoint(map(plain_name, table.header)):
        return table

    def flat(row: TableRow) -> TableRow:
        cells = dict(row.cells)
        if isinstance(question := structure(cells.get("question")), dict) and "stem" in question:
            cells |= question
            cells["question"] = cells.pop("stem")
        for column in [name for name in cells if plain_name(name) in _OPTIONS]:
            if options := _by_key(structure(cells[column])):
                cells[column] = list(options.values())
                # The keys need not be letters, or in order, so the answer becomes the text.
                for name, cell in cells.items():
                    if plain_name(name) in _LABELS and isinstance(cell, str | int):
                        cells[name] = options.get(as_text(cell), cell)
        return row._replace(cells=cells)

    start, table = peeked(table, 1)
    if not start or (first := flat(start[0])) == start[0]:
        return table
    header = list(dict.fromkeys([*table.header, *first.cells]))
    return table._replace(header=header, records=map(flat, table.records))


def _by_key(options: object) -> dict[str, object]:
    """From [{"label": "A", "text": …}], {"label": ["A"], "text": […]} or {"A": …}."""
    if isinstance(options, dict) and all(isinstance(text, str) for text in options.values()):
        return options
    keys, texts = (members(field(options, name)) for name in ("label", "text"))
    found = dict(zip(map(str, keys), texts, strict=False))
    return found if len(found) == len(texts) else {}
