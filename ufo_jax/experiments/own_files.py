"""`task=files`: the command's task flags as config fields, and the files read by them."""

import contextlib
import io
import logging
import re
from argparse import Namespace
from collections.abc import Iterator

from ml_collections import ConfigDict

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.experiments import flags
from ufo_jax.files import FileExamples, read_examples
from ufo_jax.files.label_checks import check_single_labels
from ufo_jax.files.table import Origin
from ufo_jax.fitting.examples import Examples, prepare
from ufo_jax.tasks import Task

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
    "symmetric": False,
    "positive": "",
    "none_label": "",
}
REPEATED = tuple(field for field, default in TASK_FIELDS.items() if default == ())
_FLAG_OF = {field: field for field in TASK_FIELDS} | {"kind": "task", "labels": "label"}
_FIELD_OF = {flags.spelled(flag): field for field, flag in _FLAG_OF.items()} | {"--model": "model"}
# A flag in a message, and the space after it if a value follows rather than more of the sentence.
_FLAG = re.compile(
    rf"({'|'.join(_FIELD_OF)})\b( (?=\S+=|[A-Z]+\b|cp\d|classification|entailment|multilingual))?"
)


def as_flags(config: ConfigDict) -> Namespace:
    """What the command would have parsed."""
    given = {flag: config[field] or None for field, flag in _FLAG_OF.items()}
    args = Namespace(file=config.train_file, **given)
    args.label = [str(label) for label in config.labels] or None
    args.column = _pairs(config, "column", "ROLE=NAME") or None
    args.describe = _pairs(config, "describe", "LABEL=TEXT") or None
    try:
        io.TextIOWrapper(io.BytesIO(), args.encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"config.encoding is {args.encoding!r}; give an encoding, such as cp1250"
        ) from None
    return args


def _pairs(config: ConfigDict, field: str, shape: str) -> list[tuple[str, str]]:
    pairs = []
    for entry in config[field]:
        name, equals, value = str(entry).partition("=")
        if not (name.strip() and equals):
            raise InputError(f"config.{field} has {entry!r}; give {shape}")
        pairs.append((name.strip(), value))
    return pairs


def read_files(config: ConfigDict) -> tuple[Task, Examples, FileExamples]:
    """The task, the training file's examples, and the held-out rows with the task's answers."""
    args = as_flags(config)
    train = read_examples(config.train_file, **flags.reading(args))
    task = flags.build_task(args, train.kind)
    if task.kind == "classification" and flags.lacks_labels(task) and not task.multi_label:
        check_single_labels(train.labels, train.row_numbers, Origin(config.train_file))
    try:
        task, usable = prepare(task, train.items, train.labels)
    except ItemError as error:
        row = train.row_numbers[error.index]
        raise InputError(f"{config.train_file}, row {row}: {error.reason}") from None
    except InputError as error:
        raise InputError(f"{config.train_file}: {error}") from None
    args.task = train.kind
    held_out = read_examples(config.eval_file, **flags.reading(args))
    for index, (item, row) in enumerate(zip(held_out.items, held_out.row_numbers, strict=True)):
        try:
            held_out.labels[index] = task.resolve(item, held_out.labels[index])
        except InputError as error:
            raise InputError(f"{config.eval_file}, row {row}: {error}") from None
    return task, usable, held_out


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
