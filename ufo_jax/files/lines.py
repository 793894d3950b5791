"""Bytes → numbered lines, in one pass, whatever the line ends."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import chardet

from ufo_jax.files.limits import MAX_LINE_CHARACTERS
from ufo_jax.files.table import Origin, shown

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Only the first is read unasked: a few lines are too little to be sure of the others.
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-r"]
_CODE_PAGES += ["cp949", "cp932", "gb18030", "big5"]
_GUESS = "Windows-1252"
_MEND = "name its encoding, as in --encoding cp1250, or save it as UTF-8"
_FENCE = re.compile(r"```\w*\s*")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


class Line(NamedTuple):
    number: int
    text: str  # without its line end

    @property
    def place(self) -> str:
        return f"line {self.number}"


class Lines:
    """An iterator of lines that can look ahead."""

    def __init__(self, stream: io.BufferedReader, encoding: str | None, origin: Origin) -> None:
        self.max_length = MAX_LINE_CHARACTERS
        self._origin = origin
        self._ahead: deque[Line] = deque()
        self._unread = _without_fence(self._read(stream, encoding))

    def __iter__(self) -> Iterator[Line]:
        return self

    def __next__(self) -> Line:
        return self._ahead.popleft() if self._ahead else next(self._unread)

    def ahead(self) -> Iterator[Line]:
        """The coming lines, which stay to be read."""
        position = 0
        while True:
            if position == len(self._ahead):
                if (line := next(self._unread, None)) is None:
                    return
                self._ahead.append(line)
            yield self._ahead[position]
            position += 1

    def _read(self, stream: io.BufferedReader, named: str | None) -> Iterator[Line]:
        start = stream.peek()
        found = chardet.detect(
            start, max_bytes=len(start) + 1, include_encodings=(*_UNICODE, *_CODE_PAGES)
        )
        likely = (found["encoding"] or "ascii").replace("ascii", "utf-8")
        is_unicode = likely.lower().startswith("utf")
        encoding = named or (likely if is_unicode else _GUESS)
        reader = io.TextIOWrapper(stream, encoding, "surrogateescape")
        # A code page decodes nearly any bytes, so only the user can see that it is the wrong one.
        in_doubt = is_unicode if named else not is_unicode
        in_doubt = in_doubt and not codecs.lookup(encoding).name.startswith("utf")
        number = 1
        try:
            while text := reader.readline(self.max_length + 1):
                if len(text) > self.max_length and text[-1] != "\n":
                    raise self._origin.error(self._too_long(text), f"line {number}")
                if not (named or is_unicode):
                    self._refuse_if_it_differs(text, likely, number)
                if _UNDECODED_BYTE.search(text):
                    raise UnicodeError
                if in_doubt and (odd := re.search(".{0,12}[^\0-\x7f].{0,12}", text)):
                    doubt = f"read as {encoding}, not as UTF-8; if {shown(odd[0])} looks wrong"
                    self._origin.notice("encoding", f"{doubt}, {_MEND}", f"line {number}")
                    in_doubt = False
                # Files joined end to end keep their marks; DOS programs end theirs with Ctrl-Z.
                text = text.replace("\0", "").removesuffix("\n").lstrip("\ufeff").rstrip("\x1a")
                yield Line(number, text)
                number += 1
        except UnicodeError:
            message = f"this is not text in {encoding}; {_MEND}"
            raise self._origin.error(message, f"line {number}") from None

    def _refuse_if_it_differs(self, text: str, likely: str, number: int) -> None:
        other = text.encode(_GUESS, "surrogateescape").decode(likely, "replace")
        if other != text:
            raise self._origin.error(
                f"in doubt: this line is {shown(other.strip())} with --encoding {likely} "
                f"and {shown(text.strip())} with --encoding {_GUESS}; name one, or save as UTF-8",
                f"line {number}",
            )

    def _too_long(self, text: str) -> str:
        is_json = text.lstrip().startswith(("[", "{"))
        mend = "save it as JSON Lines, one object a line" if is_json else "put one row on a line"
        return f"the line is longer than {self.max_length:,} characters; {mend}"


def _without_fence(lines: Iterator[Line]) -> Iterator[Line]:
    """Blank the Markdown fence around a table that was copied from a chat or a page."""
    fenced = False
    for line in lines:
        fenced = fenced or (line.number == 1 and bool(_FENCE.fullmatch(line.text)))
        yield Line(line.number, "") if fenced and _FENCE.fullmatch(line.text) else line
