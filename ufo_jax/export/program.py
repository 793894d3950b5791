"""The program in an exported folder. There this package is copied under another name."""

import argparse
import itertools
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ufo_jax.errors import InputError, notices
from ufo_jax.files.nested import DECODER
from ufo_jax.files.records import RecordReader
from ufo_jax.inference.answers import for_printing
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import CHUNK_ITEMS
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.inference.rule_flags import add_rule_flags
from ufo_jax.store import folder as saved
from ufo_jax.store.exported import GraphOpener
from ufo_jax.store.questions import answer


class Model:
    """An exported model. Several threads may call it at once.

    >>> Model("tickets-onnx").predict(["I was charged twice."])[0]["label"]
    'billing'
    """

    def __init__(self, folder: str | Path, columns: Mapping[str, str] | None = None) -> None:
        """`columns` are as the command's --column, such as {"text": "subject,body"}."""
        self._model, settings, *_ = saved.load(folder, None, GraphOpener(Path(folder).absolute()))
        self._reader = RecordReader(self._model.task, settings["columns"], columns)
        self._rule = DecisionRule.from_json(settings.get("rule"), self._model.task)

    def predict(self, items: Sequence[Any], *, explain: bool = False, **rule: Any) -> list[Json]:
        """A record for each item, as from `ufo-jax predict`. An unusable one has a "notice".

        Args:
            items: as `UFOEntail` takes them, or mappings with the columns of a file.
            explain: whether to add the evidence for each answer.
            rule: `other`, `shares`, `thresholds` or `min_confidence`, in place of the saved ones.
        """
        if isinstance(items, str | dict):
            raise InputError("give a list of items, even if there is only one")
        read = [self._reader.item(one) for one in items]
        return answer(self._model, read, self._rule.but(**rule), explain)


def main(open_model: Callable[..., Model]) -> None:
    parser = argparse.ArgumentParser(description="Answers each line of JSON on standard input.")
    add_rule_flags(parser)
    parser.add_argument("--explain", action="store_true", help="add the evidence for each answer")
    parser.add_argument("--column", action="append", default=[], metavar="ROLE=NAME")
    options = vars(parser.parse_args())
    columns = dict(one.partition("=")[::2] for one in options.pop("column"))
    if not all([*columns, *columns.values()]):
        parser.error("--column is of the form ROLE=NAME")
    lines = enumerate(filter(bytes.strip, sys.stdin.buffer), 1)
    try:
        model = open_model(columns=columns)
        while chunk := dict(itertools.islice(lines, 1 if sys.stdin.isatty() else CHUNK_ITEMS)):
            records = model.predict(list(map(_parsed, chunk.values())), **options)
            for number, record in zip(chunk, records, strict=True):
                if "notice" in record:
                    notices.warning("row %d has no answer: %r", number, record["notice"])
                print(json.dumps(for_printing(number, record)))
            sys.stdout.flush()
    except InputError as error:
        parser.exit(2, f"error: {error}\n")


def _parsed(line: bytes) -> Json | InputError:
    try:
        if isinstance(record := DECODER.decode(line.decode("utf-8-sig")), dict):
            return record
    except (ValueError, RecursionError):
        pass
    return InputError("it is not a JSON object in UTF-8; give one object on each line")
