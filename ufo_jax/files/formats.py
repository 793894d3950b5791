"""Open a path or standard input, and pick the reader from its first bytes and its name."""

import io
import json
import os
import re
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from ufo_jax.files import conll, limits
from ufo_jax.files.delimited import read_delimited, read_table_or_texts
from ufo_jax.files.grid import IsColumnName
from ufo_jax.files.json_records import looks_like_json, read_json
from ufo_jax.files.lines import Lines
from ufo_jax.files.table import Origin, Table

FilePath = str | os.PathLike[str]

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".manifest")
_TAB_SUFFIXES = (".tsv", ".tab")
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed; unpack it, or pipe it in with zcat",
    b"\x28\xb5\x2f\xfd": "compressed; unpack it",
    b"\xfd7zXZ": "compressed; unpack it",
    b"%PDF-": "a PDF; save its table as CSV",
    b"{\\rtf": "rich text; save it as plain text",
    b"<?xml": "XML; export it as JSON, CSV or CoNLL columns",
    b"#FORMAT=WebAnno": "WebAnno's TSV; export it as CoNLL 2002",
}
_UNREADABLE_SUFFIXES = {
    ".ann": "brat's; name the folder that holds it and its text",
    ".lu": "in LUIS's own format; export it as JSON",
    ".spacy": "in spaCy's own format; write each Doc.to_json() on a line",
}


def origin_of(path: FilePath) -> Origin:
    return Origin("standard input" if path == "-" else os.fspath(path))


def open_table(
    path: FilePath,
    origin: Origin,
    is_name: IsColumnName,
    files: ExitStack,
    *,
    encoding: str | None,
    may_be_plain: bool = False,
) -> Table:
    """Read as far as the header. Whatever is opened is closed with `files`.

    `may_be_plain` says that a file with no header could be one text a line.
    """
    location, part = split_part(os.fspath(path))
    source = _open(location, origin, files)
    head = source.peek()
    suffix = Path(location).suffix.lower()
    signed = (what for signature, what in _UNREADABLE.items() if head.startswith(signature))
    if what := next(signed, _UNREADABLE_SUFFIXES.get(suffix)):
        raise origin.error(f"this file is {what}")
    if encoding and head.startswith((b"PK\x03\x04", b"PAR1\x15")):
        origin.notice("encoding", "this format names its own encoding, so --encoding is not for it")
    # These libraries are slow to import, so each waits for a file that needs it.
    if head.startswith(b"PK\x03\x04"):
        from ufo_jax.files.workbook import read_workbook

        return read_workbook(_seekable(source, files), origin, is_name, part)
    if head.startswith(b"PAR1\x15") or suffix == ".parquet":
        from ufo_jax.files.parquet import read_parquet

        return read_parquet(_seekable(source, files), origin)

    opening = head[:1000].decode("utf-8-sig", "ignore").strip().partition("\n")[0]
    if suffix in _JSON_SUFFIXES or not head or (not suffix and looks_like_json(opening)):
        encoding = encoding or json.detect_encoding(head)  # JSON is always Unicode.
    lines = Lines(source, encoding, origin)
    if suffix in conll.SUFFIXES or (suffix in _TAB_SUFFIXES and conll.looks_like_conll(lines)):
        return conll.read_conll(lines, origin)
    if suffix in (".csv", *_TAB_SUFFIXES):
        return read_delimited(lines, origin, is_name, tabs=suffix in _TAB_SUFFIXES)
    lines.max_length = limits.MAX_JSON_CHARACTERS  # a whole document may stand on its first line
    if suffix in (".yaml", ".yml"):
        from ufo_jax.files.yaml_records import read_yaml

        return read_yaml(lines, origin, is_name, part)
    first = next((line.text for line in lines.ahead() if line.text.strip()), "")
    lines.max_length = limits.MAX_LINE_CHARACTERS
    if suffix in _JSON_SUFFIXES or looks_like_json(first):
        return read_json(lines, origin, is_name, part)
    if conll.looks_like_conll(lines):
        return conll.read_conll(lines, origin)
    if suffix in (".xlsx", ".xls") or not may_be_plain:
        return read_delimited(lines, origin, is_name, tabs=False)
    return read_table_or_texts(lines, origin, is_name)


def split_part(path: str) -> tuple[str, str]:
    """Split "book.xlsx#train" or "splits.json#train" into the file and its sheet or key."""
    found = re.fullmatch(r"(.*\.(?:xlsx|json|ya?ml))#(.*)", path, re.IGNORECASE)
    return (found[1], found[2]) if found and not os.path.exists(path) else (path, "")


def _open(path: str, origin: Origin, files: ExitStack) -> io.BufferedReader:
    if path == "-":
        if sys.stdin is None:
            raise origin.error("it is closed; pipe rows in, or name a file")
        return io.BufferedReader(_StandardInput(), limits.PIPE_SAMPLE_BYTES)
    try:
        return files.enter_context(
            io.BufferedReader(io.FileIO(os.path.expanduser(path)), limits.FILE_SAMPLE_BYTES)
        )
    except IsADirectoryError:
        raise origin.error("this is a folder; name a file in it") from None
    except OSError as error:
        raise origin.error(f"cannot be opened ({error.strerror}); check the path") from None


def _seekable(source: BinaryIO, files: ExitStack) -> BinaryIO:
    """Parquet and xlsx are read from their ends, so a pipe goes to a temporary file first."""
    if source.seekable():
        return source
    copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(source, copy)
    copy.seek(0)
    return copy


class _StandardInput(io.RawIOBase):
    """Gives what has arrived without waiting for more. Closing it leaves standard input open."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return sys.stdin.buffer.readinto1(buffer)  # type: ignore[union-attr]
