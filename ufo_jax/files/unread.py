"""Prose in a column that plays no role: it may be the half of an item that decides its answer."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from ufo_jax.files.columns import ColumnRoles
from ufo_jax.files.names import OTHER_LABEL_NAMES, REQUIRED_ROLES, TITLES, plain_name
from ufo_jax.files.nested import cell_at, structure
from ufo_jax.files.prose import is_prose
from ufo_jax.files.table import Origin, TableRow, listed

_ALL_BUT_WORDS = re.compile(r"\([A-Z]+\b|[\W_]")
_FEW_WORDS = re.compile(r"(?![\[{(])[!-~]*+(?: (?![\[{(])[!-~]*+)?")  # And no list or object


class UnreadProse:
    """Stops at a column of prose, and mentions the odd remark.

    `aside` are the columns that the file's shape shows to be no part of an item.
    """

    def __init__(self, aside: Collection[str], origin: Origin) -> None:
        self._passed, self._origin = set(aside), origin
        self._layout: ColumnRoles | None = None
        self._is_title: dict[str, bool | None] = {}  # None for a column that need not be looked at

    def refuse(self, start: Sequence[TableRow], layout: ColumnRoles) -> None:
        counts = Counter(path for row in start for path in self._paths(row, layout))
        columns = [
            path
            for path, count in counts.items()
            if 4 * count >= len(start) and plain_name(path) not in TITLES
        ]
        if columns and not layout.named:
            message = f"the prose in {listed(columns)} would go unread; {_mend(columns, layout)}"
            raise self._origin.error(message, start[0].place)

    def mention(self, row: TableRow, layout: ColumnRoles) -> None:
        for path in self._paths(row, layout) if self._may_have_prose(row, layout) else ():
            self._passed.add(path)
            self._is_title.clear()
            message = f"{listed([path])} is unused; {_mend([path], layout)}"
            self._origin.notice(f"unused {path}", message, row.place)

    def _may_have_prose(self, row: TableRow, layout: ColumnRoles) -> bool:
        """A quick look, which rules out nearly every row of a long file."""
        if layout is not self._layout:
            self._layout, self._is_title = layout, {}
        for name, cell in row.cells.items():
            if name not in self._is_title:
                is_read = any(name in names for names in layout.columns.values())
                is_passed = is_read or name in self._passed
                self._is_title[name] = None if is_passed else plain_name(name) in TITLES
            if (is_title := self._is_title[name]) is None or cell is None:
                continue
            if isinstance(cell, str):
                if is_title or not _FEW_WORDS.fullmatch(cell):
                    return True
            elif not isinstance(cell, int):
                return True
        return False

    def _paths(self, row: TableRow, layout: ColumnRoles) -> list[str]:
        if layout.columns.keys() - {"label"} <= layout.named:
            return []
        read = [name for names in layout.columns.values() for name in names]
        passed = self._passed.union(read)
        found = [
            (path, text)
            for name, cell in row.cells.items()
            if name not in passed and plain_name(name) not in OTHER_LABEL_NAMES
            for path, text in _texts(name, structure(cell), passed)
            if is_prose(text) or (plain_name(path) in TITLES and text.strip())
        ]
        if not found:
            return []
        # A text's copy in lower case, in tokens or as a parse tree says nothing new.
        copies = {_gist(str(cell_at(row.cells, name))) for name in read} - {""}
        return list({path: None for path, text in found if _gist(text) not in copies})


def _texts(path: str, cell: object, passed: set[str]) -> Iterator[tuple[str, str]]:
    if path in passed:
        return
    if isinstance(cell, str):
        yield path, cell
    elif isinstance(cell, dict):
        for key, inner in cell.items():
            yield from _texts(f"{path}.{key}", inner, passed)
    elif isinstance(cell, list):
        for inner in cell:
            yield from _texts(path, inner, passed)


def _gist(text: str) -> str:
    return _ALL_BUT_WORDS.sub("", text).casefold()


def _mend(unread: list[str], layout: ColumnRoles) -> str:
    def flag(role: str, columns: list[str]) -> str:
        return f"--column {shlex.quote(role + '=' + ','.join(columns))}"

    first = REQUIRED_ROLES[layout.kind][0]
    role = "context" if layout.kind == "choice" else first
    mend = f"to read it, give {flag(role, [*unread, *layout.columns.get(role, [])])}"
    if layout.kind == "classification":
        pair = f"{flag('premise', unread)} {flag('hypothesis', layout.columns[first])}"
        values = "" if "label" in layout.columns else "; for values to find, --column fields=A,B"
        mend += f" (for pairs, {pair}{values})"
    kept = (flag(role, names) for role, names in layout.columns.items() if role != "label")
    return f"{mend}; to leave it out, remove it or give {' '.join(kept)}"
