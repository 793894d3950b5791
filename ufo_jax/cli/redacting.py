"""`predict --redact`: what keeps the original text out of a table, a notice and an error."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ufo_jax.cli.answer_output import Output
from ufo_jax.errors import InputError, notices
from ufo_jax.files import ItemRow, ItemStream
from ufo_jax.files.nested import columns_holding
from ufo_jax.files.table import listed, stored_value
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.redaction import mask_values

# From the first quote to the last, since an excerpt may be cut short or hold quotes of its own.
_QUOTED = re.compile(r"""(?<!\w)b?['"\[{].*['"\]}…]|(?<!row )(?<!line )\b\d{4,}""", re.DOTALL)
_SHORTEST_NUMBER = 3  # A shorter one, such as an age, would take a row's number for itself.


@contextmanager
def quoting_nothing(file_name: str) -> Iterator[None]:
    """Notices and errors about the file lose what they quote from it."""

    def hidden(message: str) -> str:
        if not message.startswith(file_name):
            return message
        return file_name + _QUOTED.sub("…", message.removeprefix(file_name))

    def hide(record: logging.LogRecord) -> bool:
        record.msg, record.args = hidden(record.getMessage()), ()
        return True

    notices.addFilter(hide)
    try:
        yield
    except InputError as error:
        if (message := hidden(str(error))) == str(error):
            raise
        raise InputError(f"{message}. Without --redact, this message quotes the file") from None
    finally:
        notices.removeFilter(hide)


def without_quotes(record: Json) -> Json:
    notice = record.get("notice")
    return record | {"notice": _QUOTED.sub("…", notice)} if notice else record


class RedactedTable:
    """The masked text takes the place of the text, and its values are masked in the other cells.

    Attributes:
        header: the input's columns, without further parts of the text and earlier annotations.
    """

    def __init__(self, stream: ItemStream) -> None:
        self._text, *parts = columns_holding(stream.columns.get("text", ()), stream.header) or [""]
        dropped = {*parts, *stream.answer_columns} - {self._text}
        self.header = [name for name in stream.header if name not in dropped]
        self.types = {name: own for name, own in stream.types.items() if name != self._text}
        self._others = [name for name in self.header if name != self._text]
        if self._others:
            notices.warning(
                "only the text is searched; in %s, just what was found in the text is masked",
                listed(self._others),
            )

    def around(self, output: Output) -> Output:
        def render(record: Json) -> list[Any]:
            return [record["redacted"], record["spans"], output.render(record)]

        def write(rows: Sequence[ItemRow], answers: Sequence[list[Any]]) -> None:
            both = zip(rows, answers, strict=True)
            masked = [self._masked(row, text, spans) for row, (text, spans, _) in both]
            output.write(masked, [cells for *_, cells in answers])

        return Output(render, write)

    def _masked(self, row: ItemRow, redacted: str | None, spans: Sequence[Json]) -> ItemRow:
        if redacted is None:  # Nothing says what to mask in the other cells.
            return row._replace(item=None, cells={})
        found = {str(row.item)[span["start"] : span["end"]]: span["label"] for span in spans}
        # A name may be spread over columns, or over a list of tokens.
        words = {word: label for value, label in found.items() for word in value.split()}
        values = {word: label for word, label in words.items() if word[0].isupper()} | found
        short = {value for value in values if value.isdigit() and len(value) < _SHORTEST_NUMBER}
        values = {value: label for value, label in values.items() if value not in short}
        cells = {name: _masked_cell(row.cells.get(name), values) for name in self._others}
        return row._replace(item=None, cells={**cells, self._text: redacted})


def _masked_cell(cell: object, values: Mapping[str, object]) -> object:
    if cell is None or not values:
        return cell
    if isinstance(cell, list):
        return type(cell)(_masked_cell(inner, values) for inner in cell)
    if isinstance(cell, dict):
        return {mask_values(key, values): _masked_cell(own, values) for key, own in cell.items()}
    if (masked := mask_values(str(cell), values)) == str(cell):
        return cell
    return masked if isinstance(stored_value(cell), str) else None  # A number stays a number.
