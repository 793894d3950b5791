"""Bytes → numbered lines, in one pass, whatever the line ends."""

import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ufo_jax.files.limits import MAX_JSON_CHARACTERS, MAX_LINE_CHARACTERS
from ufo_jax.files.table import Origin, shown

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "koi8-r"]
_ENCODINGS += ["cp949", "cp932", "gb18030", "big5"]
_MEND = "name its encoding, as in --encoding cp1250, or save it as UTF-8"
_FENCE = re.compile(r"```\w*\s*")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_BEYOND_ASCII = re.compile("[^\0-\x7f]")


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
        self._reader = io.TextIOWrapper(stream, encoding or _detected(stream), "surrogateescape")
        # A code page decodes nearly any bytes, so only the user can see that it is the wrong one.
        self._in_doubt = not (encoding or self._reader.encoding.lower().startswith("utf"))
        self._count, self._fenced = 0, False
        self._unread = self._read()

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

    def whole(self) -> str:
        """All of a document of which no line has been taken."""
        next(self.ahead(), None)  # The first line shows whether there is a fence.
        start = "".join(f"{line.text}\n" for line in self._ahead)
        rest = self._decoded(self._reader.read, max(0, MAX_JSON_CHARACTERS + 2 - len(start)))
        if len(start) + len(rest) > MAX_JSON_CHARACTERS + 1:
            raise self._origin.error(
                f"the document is longer than {MAX_JSON_CHARACTERS:,} characters; save it as JSON "
                "Lines, one whole object a line"
            )
        text = (start + rest).replace("\0", "").replace("\n\ufeff", "\n").rstrip("\x1a")
        return text.rstrip().removesuffix("```") if self._fenced else text

    def _read(self) -> Iterator[Line]:
        while text := self._decoded(self._reader.readline, self.max_length + 1):
            self._count += 1
            if len(text) > self.max_length and text[-1] != "\n":
                raise self._origin.error(self._too_long(text), f"line {self._count}")
            # Files joined end to end keep their marks; DOS programs end theirs with Ctrl-Z.
            text = text.replace("\0", "").removesuffix("\n").lstrip("\ufeff").rstrip("\x1a")
            # A table that was copied from a chat or a page has a Markdown fence around it.
            if (self._fenced or self._count == 1) and _FENCE.fullmatch(text):
                self._fenced, text = True, ""
            yield Line(self._count, text)

    def _decoded(self, read: Callable[[int], str], size: int) -> str:
        def place(position: int) -> str:
            return f"line {self._count + 1 + text.count(chr(10), 0, position)}"

        text, encoding = "", self._reader.encoding
        not_text = f"this is not text in {encoding}; {_MEND}"
        try:
            text = read(size)
        except UnicodeError:
            raise self._origin.error(not_text, place(0)) from None
        if text.isascii():
            return text
        if byte := _UNDECODED_BYTE.search(text):
            raise self._origin.error(not_text, place(byte.start()))
        if self._in_doubt and (odd := _BEYOND_ASCII.search(text)):
            sample = text[max(0, odd.start() - 12) : odd.end() + 24].strip()
            message = f"read as {encoding}, not as UTF-8; if {shown(sample)} looks wrong, {_MEND}"
            self._origin.notice("encoding", message, place(odd.start()))
            self._in_doubt = False
        return text

    def _too_long(self, text: str) -> str:
        is_json = text.lstrip().startswith(("[", "{"))
        mend = "save it as JSON Lines, one object a line" if is_json else "put one row on a line"
        return f"the line is longer than {self.max_length:,} characters; {mend}"


def _detected(stream: io.BufferedReader) -> str:
    import chardet  # Not at the top: JSON is read without it.

    start = stream.peek()
    found = chardet.detect(start, max_bytes=len(start) + 1, include_encodings=_ENCODINGS)
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")  # More may follow the start.
