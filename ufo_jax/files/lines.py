"""Bytes → numbered lines, in one pass, whatever the encoding and the line ends."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ufo_jax.files.limits import MAX_LINE_CHARACTERS
from ufo_jax.files.table import Origin, shown

_SAVE_AS_UTF8 = "save the file as UTF-8"
# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_FENCE = re.compile(r"```\w*\s*")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# What UTF-8, DOS, Mac and Japanese text, and other alphabets, look like when read as Windows-1252.
_NOT_WINDOWS_1252 = re.compile(
    "[ÂÃ][\xa0-\xbf]|â€|[À-ÿ]{5}|(?:[‚ƒ].){3}|[a-z][ƒ‡‚Õ][a-z]|[a-z][ŽŠŸˆ]"
)


class Line(NamedTuple):
    number: int
    text: str  # without its line end

    @property
    def place(self) -> str:
        return f"line {self.number}"


class Lines:
    """An iterator of lines that can look ahead."""

    def __init__(self, stream: BinaryIO, head: bytes, origin: Origin) -> None:
        self.max_length = MAX_LINE_CHARACTERS
        self._origin = origin
        self._ahead: deque[Line] = deque()
        self._utf8_since = 1 if head.startswith(codecs.BOM_UTF8) else 0
        self._windows_since = 0
        self._unread = _without_fence(self._read(stream, _wide_encoding(head)))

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

    def _read(self, stream: BinaryIO, wide_encoding: str | None) -> Iterator[Line]:
        errors = "surrogatepass" if wide_encoding else "surrogateescape"
        reader = io.TextIOWrapper(stream, wide_encoding or "utf-8", errors)
        number = 0
        try:
            while text := reader.readline(self.max_length + 1):
                number += 1
                # Files joined end to end keep their marks; DOS programs end theirs with Ctrl-Z.
                line = Line(number, text.removesuffix("\n").lstrip("\ufeff").rstrip("\x1a"))
                self._check(line, cut=len(text) > self.max_length and text[-1] != "\n")
                yield line if wide_encoding or text.isascii() else self._settle_encoding(line)
        except UnicodeDecodeError:
            raise self._origin.error(
                f"the {wide_encoding} text is cut short or damaged; {_SAVE_AS_UTF8}",
                f"line {number + 1}",
            ) from None

    def _check(self, line: Line, *, cut: bool) -> None:
        if "\0" in line.text:
            raise self._origin.error(
                f"this holds zero bytes, so it is not text or it mixes encodings; {_SAVE_AS_UTF8}",
                line.place,
            )
        if cut:
            raise self._origin.error(
                f"the line is longer than {self.max_length:,} characters; put one row on a line",
                line.place,
            )

    def _settle_encoding(self, line: Line) -> Line:
        """The first line beyond ASCII decides on UTF-8 or Windows-1252; the rest must agree."""
        if _UNDECODED_BYTE.search(line.text):
            self._windows_since = self._windows_since or line.number
        else:
            self._utf8_since = self._utf8_since or line.number
        if self._utf8_since and self._windows_since:
            raise self._origin.error(
                f"the encoding changes: line {self._utf8_since} is UTF-8 and line "
                f"{self._windows_since} is not; mend that line, and {_SAVE_AS_UTF8}",
                line.place,
            )
        return self._as_windows_1252(line) if self._windows_since else line

    def _as_windows_1252(self, line: Line) -> Line:
        text = line.text.encode("utf-8", "surrogateescape").decode("cp1252", "replace")
        if "\ufffd" in text or _NOT_WINDOWS_1252.search(text):
            raise self._origin.error(
                f"the encoding is not UTF-8, UTF-16 or Windows-1252; {_SAVE_AS_UTF8}", line.place
            )
        if line.number == self._windows_since:
            first = next(index for index, letter in enumerate(text) if not letter.isascii())
            sample = shown(text[max(0, first - 12) : first + 12])
            self._origin.notice(
                "encoding",
                f"not UTF-8, so read as Windows-1252; if {sample} looks wrong, {_SAVE_AS_UTF8}",
                line.place,
            )
        return Line(line.number, text)


def _without_fence(lines: Iterator[Line]) -> Iterator[Line]:
    """Blank the Markdown fence around a table that was copied from a chat or a page."""
    fenced = False
    for line in lines:
        fenced = fenced or (line.number == 1 and bool(_FENCE.fullmatch(line.text)))
        yield Line(line.number, "") if fenced and _FENCE.fullmatch(line.text) else line


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows by the zero in every other byte of Latin text.
    for encoding, zeros, letters in (
        ("utf-16-le", head[1::2], head[::2]),
        ("utf-16-be", head[::2], head[1::2]),
    ):
        if zeros and not any(zeros) and all(letters):
            return encoding
    return None
