"""A folder of text files as a table of `file`, `text` and `label`."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ufo_jax.files.limits import FILE_SAMPLE_BYTES, MAX_CELL_CHARACTERS
from ufo_jax.files.lines import Line, Lines
from ufo_jax.files.nested import select, structure
from ufo_jax.files.sections import holds_examples
from ufo_jax.files.table import TOO_LONG, Origin, Table, TableRow, listed, shown

_TEXT_SUFFIXES = (".txt", ".text", ".md", "")
# In lower case, "notice" or "license" may well be a label.
_PAPERWORK = re.compile(
    r"(?i:read[ _-]?me|change[ _-]?log|copying|code_of_conduct|dataset_card)([ ._-].*)?"
    r"|(LICEN[CS]E|NOTICE|AUTHORS|CITATION|CONTRIBUTING|CHANGES|MANIFEST|TODO|VERSION)([.-].*)?"
)
_LICENCE = re.compile(rb"copyright|creative commons|permission is|licensed under|cc[ -]by", re.I)
_BRAT_SPAN = re.compile(
    r"^(?P<id>T\w+)\s(?P<label>\S+) (?P<start>\d+) (?:\d+;\d+ )*(?P<end>\d+)\s(?P<text>.*)", re.M
)
_BRAT_LINK = re.compile(r"^R\w+\s(?P<type>\S+) \w+:(?P<from_id>\w+) \w+:(?P<to_id>\w+)", re.M)


def read_folder(folder: Path, origin: Origin, encoding: str | None, *, labelled: bool) -> Table:
    """A subfolder is a label, and each file in it one text.

    With no subfolders, a file is one text or, if labels are wanted, a label with a text a line.
    """
    if annotated := sorted(folder.glob("**/[!.]*.ann")):
        documents = (_brat_row(path, folder, origin, encoding) for path in annotated)
        return Table(["file", "text", "entities", "relations"], documents, aside=["file"])
    if phrases := sorted(folder.glob("**/[!.]*_usersays_*.json")):
        return Table(["intent", "data"], _dialogflow_rows(phrases, origin), keyed=True)
    parents = [path for path in _listing(folder, origin) if path.is_dir()]
    paths = [path for parent in parents or [folder] for path in _listing(parent, origin)]
    if deeper := [path.relative_to(folder) for path in paths if path.is_dir()]:
        raise origin.error(
            f"{shown(str(deeper[0]))} is a folder inside a label's folder; name the folder that "
            "holds one folder for each label"
        )
    files = [path for path in paths if path.suffix.lower() in _TEXT_SUFFIXES and path.is_file()]
    files = [path for path in files if not _is_paperwork(path)]
    if not files:
        raise origin.error("this folder has no .txt files; name a file in it")
    others = {*_listing(folder, origin), *paths} - {*files, *(path.parent for path in files)}
    if others:
        names = sorted(path.relative_to(folder).as_posix() for path in others)
        origin.notice("other files", f"left out {listed(names)}")
    by_line = labelled and not parents
    if by_line and {path.stem for path in files} <= {path.stem for path in others}:
        mend = "of such annotations, only brat's .ann files can be read"
        raise origin.error(f"each text has another file of its name beside it; {mend}")
    if by_line:
        origin.notice("shape", "each file's name is read as the label of its lines")

    def rows() -> Iterator[TableRow]:
        for path in files:
            name = path.relative_to(folder).as_posix()
            lines = _lines(path, origin, encoding)
            if by_line:
                written = [line for line in lines if line.text.strip()]
                if holds_examples(path.stem, (line.text for line in written), origin):
                    for line in written:
                        cells = {"file": name, "text": line.text, "label": path.stem}
                        yield TableRow(f"{name}, {line.place}", {**cells})
            elif path.stat().st_size > 4 * MAX_CELL_CHARACTERS:  # four bytes a character at most
                yield TableRow(name, {}, TOO_LONG)
            else:
                label = {"label": path.parent.name} if parents else {}
                text = "\n".join(line.text for line in lines)
                yield TableRow(name, {"file": name, "text": text, **label})

    return Table(["file", "text", *["label"] * bool(parents or by_line)], rows(), aside=["file"])


def _brat_row(path: Path, folder: Path, origin: Origin, encoding: str | None) -> TableRow:
    """A text and its .ann file, in doccano's shape."""
    name = path.with_suffix(".txt").relative_to(folder).as_posix()
    if not (folder / name).is_file():
        return TableRow(name, {}, f"{path.name} has no text; put {path.stem}.txt beside it")
    text, notes = (
        "\n".join(line.text for line in _lines(own, origin, encoding))
        for own in (folder / name, path)
    )
    entities = [found.groupdict() for found in _BRAT_SPAN.finditer(notes)]
    links = [found.groupdict() for found in _BRAT_LINK.finditer(notes)]
    if len(entities) < len(re.findall("^T", notes, re.MULTILINE)):
        return TableRow(name, {}, f"{path.name} has a broken span; write T1, LABEL 0 5, its words")
    # brat counts CR LF as two and a byte order mark as one, and only some files may have them.
    forms = [mark + text.replace("\n", end) for mark in ("", " ") for end in ("\n", "\r\n")]
    quotes = [(span["text"], int(span["start"][:9])) for span in entities]
    text = max(forms, key=lambda form: sum(form.startswith(*quote) for quote in quotes))
    return TableRow(name, {"file": name, "text": text, "entities": entities, "relations": links})


def _dialogflow_rows(paths: list[Path], origin: Origin) -> Iterator[TableRow]:
    for path in paths:
        phrases = structure("\n".join(line.text for line in _lines(path, origin, "utf-8")))
        if not isinstance(phrases, list):
            yield TableRow(path.name, {}, "this is not a list in JSON; export the agent again")
        for pieces in select(phrases, "data"):
            yield TableRow(path.name, {"intent": path.name.split("_usersays_")[0], "data": pieces})


def _is_paperwork(path: Path) -> bool:
    if path.stem.lower() in ("license", "licence") and not path.stem.isupper():
        with suppress(OSError), path.open("rb") as file:
            return bool(_LICENCE.search(file.read(2000)))
    return bool(_PAPERWORK.fullmatch(path.stem))


def _listing(folder: Path, origin: Origin) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    except OSError as error:
        raise origin.error(f"{shown(folder.name)} cannot be opened ({error.strerror})") from None


def _lines(path: Path, origin: Origin, encoding: str | None) -> Iterator[Line]:
    origin = replace(origin, name=str(path))
    try:
        with io.FileIO(path) as file:
            yield from Lines(io.BufferedReader(file, FILE_SAMPLE_BYTES), encoding, origin)
    except OSError as error:
        raise origin.error(f"cannot be opened ({error.strerror}); check its permissions") from None
