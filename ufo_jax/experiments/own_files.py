"""`task=files`: the command's task flags as config fields, and the files read by them."""

import contextlib
import dataclasses
import io
import logging
import re
from collections.abc import Iterator

from ml_collections import ConfigDict

from ufo_jax.errors import InputError, notices
from ufo_jax.task_options import Labelled, TaskOptions, spelled

# Each field's default, which stands for a flag that is not given.
TASK_FIELDS: dict[str, object] = {
    "kind": "",
    "column": (),
    "encoding": "",
    "labels": (),
    "template": "",
    "describe": (),
    "descriptions": "",
    "multi_label": False,
    "encoder": "",
    "ordinal": False,
    "hierarchy": "",
    "symmetric": False,
    "positive": "",
    "none_label": "",
}
REPEATED = tuple(field for field, default in TASK_FIELDS.items() if default == ())
_FLAG_OF = {field: field for field in TASK_FIELDS} | {"kind": "task", "labels": "label"}
_FIELD_OF = {spelled(flag): field for field, flag in _FLAG_OF.items()} | {"--model": "model"}
# A flag in a message, and the space after it if a value follows rather than more of the sentence.
_FLAG = re.compile(
    rf"({'|'.join(_FIELD_OF)})\b( (?=\S+=|[A-Z]+\b|cp\d|classification|entailment|multilingual))?"
)


def task_options(config: ConfigDict) -> TaskOptions:
    try:
        io.TextIOWrapper(io.BytesIO(), config.encoding or None)
    except (LookupError, ValueError):
        raise InputError(
            f"config.encoding is {config.encoding!r}; give an encoding, such as cp1250"
        ) from None
    values = {flag: config[field] for field, flag in _FLAG_OF.items()} | {
        "label": [str(label) for label in config.labels],
        "column": _pairs(config, "column", "ROLE=NAME"),
        "describe": _pairs(config, "describe", "LABEL=TEXT"),
    }
    return TaskOptions.of(
        {flag: one or None for flag, one in values.items()} | {"file": config.train_file}
    )


def _pairs(config: ConfigDict, field: str, shape: str) -> list[tuple[str, str]]:
    pairs = []
    for entry in config[field]:
        name, equals, value = str(entry).partition("=")
        if not (name.strip() and equals):
            raise InputError(f"config.{field} has {entry!r}; give {shape}")
        pairs.append((name.strip(), value))
    return pairs


def read_files(config: ConfigDict) -> tuple[Labelled, Labelled]:
    """The training file, and the held-out file as answers of the same task."""
    options = task_options(config)
    train = options.read_labelled()
    return train, dataclasses.replace(
        options, file=config.eval_file, saved=train.task
    ).read_labelled()


@contextlib.contextmanager
def recommending(prefix: str) -> Iterator[None]:
    """Where an error or a notice names a flag of the command, name the field instead.

    Args:
        prefix: what sets a field: "--config." for train.py, and "--set " for a sweep.
    """

    def as_field(flag: re.Match[str]) -> str:
        field = _FIELD_OF[flag[1]]
        return (
            prefix + field + ("=True" if TASK_FIELDS.get(field) is False else "=" * bool(flag[2]))
        )

    def reword(record: logging.LogRecord) -> bool:
        record.msg, record.args = _FLAG.sub(as_field, record.getMessage()), ()
        return True

    notices.addFilter(reword)
    try:
        yield
    except InputError as error:
        if _FLAG.search(str(error)):
            raise InputError(_FLAG.sub(as_field, str(error))) from error
        raise
    finally:
        notices.removeFilter(reword)
