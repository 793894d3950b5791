"""Which columns of a table hold its documents' fields, and one record's values."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ufo_jax.errors import InputError
from ufo_jax.files.cells import CellError, as_text
from ufo_jax.files.limits import HEADER_SEARCH_ROWS
from ufo_jax.files.names import ROW_NUMBERS, plain_name
from ufo_jax.files.nested import cell_at, structure
from ufo_jax.files.own_answers import copies
from ufo_jax.files.shaping import checked_cell
from ufo_jax.files.table import Origin, Table, TableRow, listed, peeked
from ufo_jax.tasks.fields import Values, read_values
from ufo_jax.tasks.items import is_absent
from ufo_jax.text.values import Document


class FieldColumns(NamedTuple):
    columns: Mapping[str, str]  # By the name of each one's field; "" for a column of objects
    answers: Mapping[str, str]  # Likewise, those that `predict` wrote
    proof: str = ""  # A person empties this column's cell to vouch for those.

    @property
    def read(self) -> list[str]:
        return list(dict.fromkeys([*self.columns.values(), *self.answers.values()]))

    def values(self, record: TableRow, origin: Origin) -> Values | None:
        """None for a row that nobody has filled in."""
        columns = self.columns
        if self.answers and is_absent(record.cells.get(self.proof)):
            columns = self.answers
        elif not columns:
            flag = shlex.quote(f"fields={','.join(self.answers.values())}")
            raise CellError(
                f"the answer is the model's own; empty the {self.proof!r} cell of each row that "
                f"you have corrected or checked or, if you have checked them all, give "
                f"--column {flag}"
            )
        cells = {name: checked_cell(record, column, origin) for name, column in columns.items()}
        if all(map(is_absent, cells.values())):
            return None
        try:
            return read_values(structure(cells[""]) if "" in cells else cells)
        except InputError as error:
            raise CellError(str(error)) from None


def shows_fields(table: Table) -> tuple[bool, Table]:
    """Whether it has texts and a column "fields" of objects, and nothing else but row numbers."""
    if {plain_name(name) for name in table.header} - {*ROW_NUMBERS} != {"text", "fields"}:
        return False, table
    start, table = peeked(table, HEADER_SEARCH_ROWS)
    return any(_holds_objects(name, start) for name in table.header), table


def find_fields(
    table: Table,
    roles: Mapping[str, list[str]],
    rows: Sequence[TableRow],
    known: Sequence[str],
    origin: Origin,
    *,
    chosen: bool,
) -> FieldColumns | None:
    """`known` are the task's fields, and `chosen` says whether --column names their columns."""
    free = [name for name in table.header if name not in roles["text"]]
    named = roles.get("fields") or [name for name in free if plain_name(name) == "fields"]
    if len(named) == 1 and _holds_objects(named[0], rows):
        return FieldColumns({"": named[0]}, {})
    proofs = [name for name, key in table.answers.items() if key == "confidence"]
    if not (named := roles.get("fields", [])) or (known and not chosen):
        keys = {plain_name(name) for name in known}
        named = list(dict.fromkeys([*named, *(n for n in free if _field(n, keys) in keys)]))
    if not (named or known):
        free = [name for name in free if name not in table.aside]
        free = [name for name in free if plain_name(name) not in ROW_NUMBERS]
        if named := [name for name in free if _holds_values(name, roles["text"], rows)]:
            others = [name for name in free if name not in named]
            but = f", not {listed(others)}" if others else ""
            message = f"the fields are {listed(named)}{but}; --column fields=A,B changes that"
            origin.notice("fields", message)
    if not named:
        return None
    spelt = {plain_name(name): name for name in known}
    columns = {spelt.get(_field(name, spelt), _bare(name)): name for name in named}
    if lacking := [name for name in known if name not in columns]:
        raise origin.error(
            f"no column is read for the field {listed(lacking)}; add it, or name it with the "
            "others in --column fields=A,B"
        )
    if chosen or not proofs:
        return FieldColumns(columns, {})
    every = {name: copies(_bare(column), table.header) for name, column in columns.items()}
    given = {name: own[0] for name, own in every.items() if len(own) > 1}
    return FieldColumns(given, {name: own[-1] for name, own in every.items()}, proofs[-1])


def _bare(column: str) -> str:
    """`predict` puts this before a name that is taken."""
    return re.sub(r"\A(predicted_)+", "", column.strip())


def _field(column: str, known: Mapping[str, str] | set[str]) -> str:
    """A nested column, such as invoice.total, may be known by its last name."""
    plain = plain_name(_bare(column))
    return plain if plain in known else plain_name(column.rpartition(".")[2])


def _holds_objects(name: str, rows: Sequence[TableRow]) -> bool:
    return any(isinstance(structure(cell_at(row.cells, name)), dict) for row in rows)


def _holds_values(name: str, texts: Sequence[str], rows: Sequence[TableRow]) -> bool:
    """Whether half of its first values are in their texts."""
    found = []
    for row in rows:
        cell = row.cells.get(name)
        if not isinstance(cell, list | dict) and (value := as_text(cell)) not in ("", "-"):
            text = "\n".join(str(cell_at(row.cells, column) or "") for column in texts)
            found.append(len(value) < len(text) and bool(Document(text).places(value)))
        if len(found) == HEADER_SEARCH_ROWS:
            break
    return 2 * sum(found) >= len(found) > 0
