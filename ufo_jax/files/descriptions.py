"""A file that gives labels their own hypotheses."""

from collections.abc import Iterator
from contextlib import ExitStack

from ufo_jax.files.cells import CellError, as_text
from ufo_jax.files.formats import FilePath, open_table, origin_of
from ufo_jax.files.names import USUAL_NAMES, plain_name
from ufo_jax.files.table import Origin, Table, checked, listed, peeked, shown
from ufo_jax.tasks.labels import MAX_LABELS

_LABEL_NAMES = {"label", "name", *USUAL_NAMES["label"]}
_DESCRIPTION_NAMES = {"description", "hypothesis", "definition", "template", "meaning", "text"}


def read_descriptions(path: FilePath, encoding: str | None = None) -> dict[str, str]:
    """Read a table of `label` and `description`, or one JSON object from label to description."""
    origin = origin_of(path)
    descriptions: dict[str, str] = {}
    with ExitStack() as files:
        table = checked(open_table(path, origin, _is_name, files, encoding=encoding), origin)
        for place, *cells in _entries(table, origin):
            try:
                label, description = map(as_text, cells)
            except CellError as error:
                raise origin.error(f"a cell {error}", place) from None
            if not label or not description:
                raise origin.error("give both a label and its description", place)
            if descriptions.setdefault(label, description) != description:
                raise origin.error(f"{shown(label)} has two descriptions; keep one", place)
            if len(descriptions) > MAX_LABELS:
                raise origin.error(f"more than {MAX_LABELS:,} labels; describe fewer", place)
    if not descriptions:
        raise origin.error("there are no descriptions; add a row for each label")
    return descriptions


def _is_name(cell: str) -> bool:
    return plain_name(cell) in _LABEL_NAMES | _DESCRIPTION_NAMES


def _column(role: str, names: set[str], header: list[str]) -> str | None:
    exact = [name for name in header if plain_name(name) == role]
    found = exact or [name for name in header if plain_name(name) in names]
    return found[0] if len(found) == 1 else None


def _entries(table: Table, origin: Origin) -> Iterator[tuple[str, object, object]]:
    label = _column("label", _LABEL_NAMES, table.header)
    description = _column("description", _DESCRIPTION_NAMES, table.header)
    start, table = peeked(table, 2)
    is_entry = label and description and plain_name(label) == "label"
    if table.keyed and len(start) == 1 and not is_entry:
        for key, value in start[0].cells.items():
            yield f"key {shown(key)}", key, value
    elif label and description:
        for place, cells, problem in table.records:
            if problem:
                raise origin.error(problem, place)
            yield place, cells.get(label), cells.get(description)
    else:
        raise origin.error(
            f"the columns are {listed(table.header)}; add a header with one column 'label' and "
            'one \'description\', or give JSON such as {"billing": "This is about a payment."}'
        )
