"""A header → the kind of task, and the columns that play each role."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ufo_jax.errors import InputError
from ufo_jax.files.names import (
    FINDING_ROLES,
    LIST_STEMS,
    REQUIRED_ROLES,
    SPAN_ROLES,
    USUAL_NAMES,
    is_usual_name,
    list_position,
    plain_name,
    roles_of,
)
from ufo_jax.files.prose import mostly_prose
from ufo_jax.files.table import Origin, TableRow, listed, shown
from ufo_jax.text.english import AUXILIARIES

_YES_OR_NO = {"yes", "no", "maybe", "true", "false"}


class ColumnRoles(NamedTuple):
    kind: str
    columns: dict[str, list[str]]  # role → its column, or the columns that it is spread over
    named: frozenset[str] = frozenset()  # the item's roles whose columns the user named


class _Match(NamedTuple):
    columns: list[str]
    rivals: list[str]  # other columns with a usual name for the role
    certain: bool


class ColumnChooser:
    """Holds what the user said about the columns, and works out the rest."""

    def __init__(
        self,
        kind: str | None,
        chosen: Mapping[str, str],
        remembered: Mapping[str, str],
        origin: Origin,
        slots: Sequence[str] = (),
        aside: Sequence[str] = (),
    ) -> None:
        """`aside` names columns that play no role here, since they answer other questions."""
        self._aside = aside
        if kind is not None and kind not in REQUIRED_ROLES:
            raise origin.error(f"{shown(kind)} is not a task; use {listed([*REQUIRED_ROLES])}")
        self._chosen = {role.strip().lower(): name for role, name in chosen.items()}
        self._remembered = {role.strip().lower(): name for role, name in remembered.items()}
        self._origin = origin
        self._slots = [slot for slot in slots if slot != "text"]
        kinds = [kind] if kind else [name for name in REQUIRED_ROLES if name not in FINDING_ROLES]
        self._kinds = [kind for kind in kinds if set(self._chosen) <= {*roles_of(kind), *slots}]
        if not self._kinds:
            offer = "; ".join(f"{kind} has {', '.join(roles_of(kind))}" for kind in kinds)
            raise origin.error(f"--column cannot set {listed([*self._chosen])} here: {offer}")
        names = [*(self._remembered | self._chosen).values(), *self._slots, *aside]
        parts = [part for name in names for part in [name, *name.split(",")]]
        self._chosen_names = {plain_name(n) for part in parts for n in (part, part.split(".")[0])}

    def settle(self, kind: str) -> None:
        """For a kind that the cells have shown, where the header could not."""
        self._kinds = [kind]

    def is_chosen(self, role: str) -> bool:
        return role in self._chosen

    def is_name(self, cell: str) -> bool:
        if self._chosen_names and len(cell) < 1000 and plain_name(cell) in self._chosen_names:
            return True
        return is_usual_name(cell)

    def aside_in(self, header: list[str]) -> list[str]:
        return [column for name in self._aside for column in columns_called(name, header)]

    def layout(self, header: list[str], start: Sequence[TableRow] = ()) -> ColumnRoles:
        """`start` are the first rows."""
        if not header:  # an empty JSON list suits any task
            return ColumnRoles("classification" if len(self._kinds) > 1 else self._kinds[0], {})
        chosen = {role: self._find(role, name, header) for role, name in self._chosen.items()}
        self._add_remembered(chosen, header)
        named = frozenset(chosen) - {"label", *self._slots}
        # Before the usual names, which would take {query} for the text or {target} for the label.
        chosen |= {slot: self._slot(slot, header) for slot in self._slots if slot not in chosen}
        for column, count in Counter(name for names in chosen.values() for name in names).items():
            if count > 1:
                raise self._origin.error(f"--column gives {shown(column)} two roles; give it one")
        aside = self.aside_in(header)
        free = [name for name in header if name not in aside]
        matches = {kind: _match_roles(kind, free, chosen) for kind in self._kinds}
        if len(matches) > 1 and "hypothesis" not in chosen and _asks_openly(matches, start):
            del matches["entailment"]
        kind = self._infer_kind(matches, header, start)
        self._kinds = [kind]
        for role, match in matches[kind].items():
            self._report_rivals(role, match)
        columns = {role: match.columns for role, match in matches[kind].items()}
        if list(columns) == ["text"] and not chosen:
            self._refuse_data_as_header(columns["text"][0], header)
        return ColumnRoles(kind, columns, named and named | {*self._slots})

    def _add_remembered(self, chosen: dict[str, list[str]], header: list[str]) -> None:
        """A model's own columns are used where the file has them, and --column leaves them free."""
        for role, name in self._remembered.items():
            if role in chosen:
                continue
            try:
                found = self._find(role, name, header)
            except InputError:
                if role not in ("label", *SPAN_ROLES):
                    message = f"the model was fitted with --column {role}={name}, which is not here"
                    self._origin.notice(f"remembered {role}", f"{message}; usual names are tried")
                continue
            if not any(column in columns for column in found for columns in chosen.values()):
                chosen[role] = found

    def _slot(self, slot: str, header: list[str]) -> list[str]:
        if not (_named(slot, header) or _path(slot, header)):
            raise self._origin.error(
                f"the hypotheses read {{{slot}}}, and the header has {listed(header)}; add that "
                f"column, or name it with --column {shlex.quote(f'{slot}=NAME')}"
            )
        return self._find(slot, slot, header)

    def _find(self, role: str, name: str, header: list[str]) -> list[str]:
        if found := _named(name, header):
            if len(found) > 1:
                raise self._origin.error(f"{shown(name)} may be {listed(found)}; spell it exactly")
            return found
        if found := columns_called(name, header):
            return found
        if role in LIST_STEMS and (found := _numbered(plain_name(name), header)):
            return found
        raise self._origin.error(
            f"there is no column {shown(name)} for --column {role}; choose from {listed(header)}"
        )

    def _infer_kind(
        self, matches: dict[str, dict[str, _Match]], header: list[str], start: Sequence[TableRow]
    ) -> str:
        missing = {
            kind: [role for role in REQUIRED_ROLES[kind] if role not in found]
            for kind, found in matches.items()
        }
        complete = [kind for kind in matches if not missing[kind]]
        specific = [kind for kind in complete if kind != "classification"]
        if set(specific) == {"choice", "coreference"}:  # a pronoun's candidates pass for options
            return "coreference"
        if len(specific) > 1:
            raise self._origin.error(f"the columns fit {listed(specific)}; choose with --task")
        if specific:
            return specific[0]
        # A "head" with no "tail" is more likely a slip than a text to classify.
        begun = [kind for kind in matches if _has_own_column(matches[kind], kind)]
        if complete and not begun:
            return complete[0]
        usual = "classification" if "classification" in matches else self._kinds[0]
        kind = max(begun or [usual], key=lambda k: len(REQUIRED_ROLES[k]) - len(missing[k]))
        role = missing[kind][0]
        message = (
            f"{kind} needs a column {role!r}, and the header has {listed(header)}; "
            f"rename one, or name it with --column {role}=NAME (NAME.FIELD for a nested one)"
        )
        if complete:
            message += ", or pass --task classification"
        prose = [name for name in header if mostly_prose(row.cells.get(name) for row in start)]
        if "entailment" in matches and len(prose) > 1:
            pair = (shlex.quote(f"premise={prose[0]}"), shlex.quote(f"hypothesis={prose[1]}"))
            message += ". For pairs of texts, give --column {} --column {}".format(*pair)
        if not any(map(self.is_name, header)):
            example = ",".join([*REQUIRED_ROLES[kind], "label"])
            message += f". If that row is data, the file has no header: add one, such as {example}"
        raise self._origin.error(message)

    def _report_rivals(self, role: str, match: _Match) -> None:
        if not match.certain:
            raise self._origin.error(
                f"{listed(match.columns + match.rivals)} could each be the {role}; "
                f"choose with --column {role}=NAME"
            )
        if match.rivals:
            read = f"the {role} is read from {listed(match.columns)}, not {listed(match.rivals)}"
            self._origin.notice(f"rivals for {role}", f"{read}; --column {role}=NAME changes that")

    def _refuse_data_as_header(self, column: str, header: list[str]) -> None:
        """In a file with no header, a first label such as "question" passes for a column name."""
        if plain_name(column) != "text" and any(len(name.split()) > 3 for name in header):
            raise self._origin.error(
                f"the first row, {listed(header)}, looks like data, so the file has no header; "
                f"add one, such as text,label, or confirm it with --column text={column}"
            )


def columns_called(name: str, header: list[str]) -> list[str]:
    """Those that "A", "A,B" or "A.FIELD" names; none unless each part is one column."""
    if len(whole := _named(name, header)) == 1:
        return whole
    parts = [_named(part, header) or _path(part.strip(), header) for part in name.split(",")]
    return [part[0] for part in parts] if all(len(part) == 1 for part in parts) else []


def _asks_openly(matches: dict[str, dict[str, _Match]], start: Sequence[TableRow]) -> bool:
    """Whether a question would pass for the hypothesis, though yes or no does not answer it."""
    pair = matches.get("entailment", {})
    if (
        "hypothesis" not in pair
        or plain_name(column := pair["hypothesis"].columns[0]) != "question"
    ):
        return False
    if "options" in matches.get("choice", {}):
        return True

    def written(name: str) -> list[str]:
        cells = (row.cells.get(name) for row in start)
        return [text for cell in cells if cell is not None and (text := str(cell).strip().lower())]

    answers = written(pair["label"].columns[0]) if "label" in pair else []
    if answers and {*answers} <= _YES_OR_NO:
        return False
    closed = [question.split()[0] in AUXILIARIES for question in written(column)]
    return 2 * sum(closed) <= len(closed)


def _has_own_column(found: dict[str, _Match], kind: str) -> bool:
    return any(
        plain_name(found[role].columns[0]) == role or len(found[role].columns) > 1
        for role in REQUIRED_ROLES[kind]
        if role in found and role not in ("text", "question")
    )


def _match_roles(kind: str, header: list[str], chosen: dict[str, list[str]]) -> dict[str, _Match]:
    found = {role: _Match(columns, [], True) for role, columns in chosen.items()}
    for role in roles_of(kind):
        taken = {column for match in found.values() for column in match.columns}
        free = [name for name in header if name not in taken]
        if role not in (*found, *SPAN_ROLES) and (match := _match_role(role, free)):
            found[role] = match
    return found


def _match_role(role: str, free: list[str]) -> _Match | None:
    exact = [[name] for name in free if plain_name(name) == plain_name(role)]
    spread = [group for stem in LIST_STEMS.get(role, ()) if (group := _numbered(stem, free))]
    usual = [[name] for name in free if plain_name(name) in USUAL_NAMES[role]]
    if not (ranked := exact + spread + usual):
        return None
    rivals = [name for group in ranked[1:] for name in group]
    return _Match(ranked[0], rivals, len(exact or spread or usual) == 1)


def _named(name: str, header: list[str]) -> list[str]:
    if name in header:
        return [name]
    return [column for column in header if plain_name(column) == plain_name(name)]


def _path(name: str, header: list[str]) -> list[str]:
    return [name] if any(name.startswith(f"{column}.") for column in header) else []


def _numbered(stem: str, header: list[str]) -> list[str]:
    positions = {name: at for name in header if (at := list_position(name, stem)) is not None}
    return sorted(positions, key=positions.__getitem__) if len(positions) > 1 else []
