"""Bytes → numbered lines, in one pass, whatever the line ends."""

import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from ufo_jax.files.limits import FILE_SAMPLE_BYTES, MAX_JSON_CHARACTERS, MAX_LINE_CHARACTERS
from ufo_jax.files.table import NAME_THE_ENCODING, Origin, shown

_FENCE = re.compile(r"```\w*\s*")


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
        reader = io.TextIOWrapper(stream, encoding or _detected(stream), "surrogateescape")
        # A code page decodes nearly any bytes, so only the user can see that it is the wrong one.
        guessed = not (encoding or reader.encoding.lower().startswith("utf"))
        self._unread = self._read(reader, guessed)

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
        self.max_length, document = MAX_JSON_CHARACTERS, io.StringIO()
        for line in self:
            if document.tell() + len(line.text) > MAX_JSON_CHARACTERS:
                raise self._origin.error(
                    f"the document is longer than {MAX_JSON_CHARACTERS:,} characters; save it as "
                    "JSON Lines, one whole object a line"
                )
            document.write(f"{line.text}\n")
        return document.getvalue()

    def _read(self, reader: io.TextIOWrapper, guessed: bool) -> Iterator[Line]:
        fenced = False
        for number in count(1):
            try:
                text = reader.readline(self.max_length + 1)
            except UnicodeError:
                message = f"this is not text in {reader.encoding}; {NAME_THE_ENCODING}"
                raise self._origin.error(message, f"line {number}") from None
            if not text:
                return
            if len(text) > self.max_length and text[-1] != "\n":
                mend = "save it as JSON Lines" if text.lstrip()[:1] in "[{" else "give a row a line"
                message = f"the line is longer than {self.max_length:,} characters; {mend}"
                raise self._origin.error(message, f"line {number}")
            if guessed and (sample := re.search(".{0,24}[^\0-\x7f].{0,24}", text)):
                message = f"read as {reader.encoding}; if {shown(sample[0], 80)} looks wrong"
                self._origin.notice("encoding", f"{message}, {NAME_THE_ENCODING}", f"line {number}")
                guessed = False
            # Files joined end to end keep their marks; DOS programs end theirs with Ctrl-Z.
            text = text.replace("\0", "").removesuffix("\n").lstrip("\ufeff").rstrip("\x1a")
            # A table that was copied from a chat or a page has a Markdown fence around it.
            if (fenced or number == 1) and _FENCE.fullmatch(text):
                fenced, text = True, ""
            yield Line(number, text)


def _detected(stream: io.BufferedReader) -> str:
    import chardet  # Not at the top: JSON is read without it.

    found = chardet.detect(stream.peek(), max_bytes=FILE_SAMPLE_BYTES)["encoding"]
    return found if found and found != "ascii" else "utf-8"  # More may follow the sample.
