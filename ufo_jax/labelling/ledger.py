"""The classes and labels, as a log of changes in SQLite. Undo drops the last change."""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ufo_jax.errors import InputError
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.labels import Label

# How a text came to be labelled: drawn at random, asked for by the model, picked from a list,
# confirmed against the model's doubt, or read from the file.
Source = Literal["random", "asked", "picked", "checked", "file"]
_FORMAT = 1
_TABLES = f"""
    BEGIN;
    CREATE TABLE changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, change TEXT NOT NULL);
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""


class Conflict(InputError):
    """The request was made from a view of the labels that is out of date."""


class Class(NamedTuple):
    name: Label
    description: str = ""
    aliases: Sequence[Label] = ()  # Its earlier names, which the file may still use


class Mark(NamedTuple):
    """A class's id, which outlasts its name, and in extraction the place of a span."""

    label: int
    start: int = 0
    end: int = 0


Marks = frozenset[Mark]


class Entry(NamedTuple):
    item: Item
    marks: Marks | None  # None is a skip.
    source: Source
    revision: int = 0


class Change(NamedTuple):
    summary: str  # Empty if it cannot be undone
    entries: Mapping[str, Entry | None] = {}  # By the text's key; None unlabels it.
    classes: Mapping[int, Class] | None = None
    imported: Mapping[str, str] = {}  # The file's own labels, so that each is taken in once


class Labels(NamedTuple):
    """The state after a change. It is never altered, so any thread may read it."""

    classes: Mapping[int, Class] = {}
    entries: Mapping[str, Entry] = {}
    imported: Mapping[str, str] = {}
    revision: int = 0
    summary: str = ""

    def marked(self) -> dict[str, Marks]:
        return {key: entry.marks for key, entry in self.entries.items() if entry.marks is not None}

    def after(self, changes: Iterable[tuple[int, Change]]) -> "Labels":
        classes, imported, revision, summary = self.classes, self.imported, *self[3:]
        entries = dict(self.entries)
        for revision, change in changes:
            classes = classes if change.classes is None else change.classes
            imported = {**imported, **change.imported} if change.imported else imported
            summary = change.summary
            for key, entry in change.entries.items():
                entries.pop(key, None)  # The newest stand last.
                if entry:
                    entries[key] = Entry(*entry[:3], revision)
        return Labels(classes, entries, imported, revision, summary)


class Ledger:
    """`labels` changes only after the disk has. A write that fails raises `OSError`."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        try:
            self._database = sqlite3.connect(file, isolation_level=None, check_same_thread=False)
            self._database.execute("PRAGMA synchronous = EXTRA")
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version > _FORMAT:
                raise InputError(f"{file} was written by a newer ufo-jax; upgrade this one")
            if not version:
                with self._writing():
                    self._database.executescript(_TABLES)
            rows = self._database.execute("SELECT revision, change FROM changes ORDER BY revision")
            self._changes = [(revision, _parsed(change)) for revision, change in rows]
            notes = self._database.execute("SELECT name, value FROM notes")
            self.notes: dict[str, Any] = {name: json.loads(value) for name, value in notes}
        except (sqlite3.DatabaseError, json.JSONDecodeError, TypeError) as error:
            raise InputError(
                f"{file} cannot be read ({error}), and is left as it is; restore it from a copy, "
                "or name another folder"
            ) from None
        self.labels = Labels().after(self._changes)

    def commit(self, edit: Callable[[Labels], Change | None]) -> None:
        """`edit` is given the labels as they are, and no other change comes between."""
        with self._lock, self._writing():
            if change := edit(self.labels):
                insert = "INSERT INTO changes (change) VALUES (?)"
                cursor = self._database.execute(insert, [_written(change)])
                self._changes.append((cursor.lastrowid or 0, change))
                self.labels = self.labels.after(self._changes[-1:])

    def undo(self, revision: int) -> Change:
        """Only if the last change is still the one that the caller saw."""
        with self._lock, self._writing():
            if revision != self.labels.revision:
                raise Conflict("another tab has changed the labels since; nothing was undone")
            if not self.labels.summary:
                raise InputError("there is nothing to undo")
            self._database.execute("DELETE FROM changes WHERE revision = ?", [revision])
            _, change = self._changes.pop()
            self.labels = Labels().after(self._changes)
            return change

    def note(self, name: str, value: Any) -> None:
        with self._lock, self._writing():
            self._database.execute("REPLACE INTO notes VALUES (?, ?)", [name, json.dumps(value)])
            self.notes[name] = value

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(
                f"could not write to {self._file} ({error}), so this was not saved. Your earlier "
                "labels are safe; free some disk space, and try again"
            ) from None


def _written(change: Change) -> str:
    entries = {
        key: entry and [entry.item, entry.marks, entry.source]
        for key, entry in change.entries.items()
    }
    classes = None if change.classes is None else list(change.classes.items())
    return json.dumps([change.summary, entries, classes, change.imported], default=sorted)


def _parsed(text: str) -> Change:
    def entry(item: Item, marks: list[list[int]] | None, source: Source) -> Entry:
        item = tuple(item) if isinstance(item, list) else item
        return Entry(item, None if marks is None else frozenset(Mark(*m) for m in marks), source)

    summary, entries, classes, imported = json.loads(text)
    return Change(
        summary,
        {key: fields and entry(*fields) for key, fields in entries.items()},
        None if classes is None else {id_: Class(*fields) for id_, fields in classes},
        imported,
    )
