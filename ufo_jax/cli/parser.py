"""The command line. A flag that is not given is None, so that the library's default holds."""

import argparse
import functools
import io
import os
import re
from collections.abc import Callable
from typing import Any, NoReturn

from ufo_jax import __version__
from ufo_jax.evaluation.display import printable
from ufo_jax.inference.rule_flags import add_by_label, add_rule_flags
from ufo_jax.pretrained.hub import ALIASES
from ufo_jax.tasks.registry import KINDS

_BASE_MODELS = (
    "small, base, large, deberta, deberta-large, multilingual, a Hugging Face name or a folder"
)
_FILE = "CSV, TSV, JSON, JSON Lines, YAML, xlsx, Parquet, text or a folder; - reads standard input"
_OTHER_FILE = "a file that ufo-jax did not write, or that was changed since"
_OTHER_MODEL = "a model that has other examples, or a calibrated rule"
_EPILOG = """\
example:
  ufo-jax fit train.csv --out my-model --model small
  ufo-jax predict my-model new.csv

`ufo-jax COMMAND --help` lists a command's flags."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ufo-jax: error: {printable(message)}; see `{self.prog} --help`\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ufo-jax",
        description="Solve a language task from a few examples, by textual entailment.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"ufo-jax {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_arguments in (
        ("check", "show how a file is read; loads no model", _check),
        ("label", "label a file in the browser, while a model learns from you", _label),
        ("fit", "adapt a model to a file of labelled examples", _fit),
        ("add", "add examples, or new classes, to a saved model", _add),
        ("suggest", "choose the rows of a file that are most worth labelling", _suggest),
        ("calibrate", "set the decision rule by a labelled sample of real traffic", _calibrate),
        ("predict", "answer each row of a file", _predict),
        ("evaluate", "score a model on a labelled file", _evaluate),
        ("count", "give each class's share of a file, with error bars", _count),
        ("serve", "answer requests over HTTP", _serve),
        ("export", "write a saved model as ONNX, to answer without JAX", _export),
        ("sweep", "run an experiment over methods, k and seeds", _sweep),
    ):
        add_arguments(
            commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )
    return parser


def _check(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    _add_task(parser, "the task")


def _fit(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the folder to save the model in")
    _add_overwrite(parser, _OTHER_MODEL)
    add("--model", metavar="M", help=f"{_BASE_MODELS} (default: base or large, by the task)")
    add(
        "--k",
        type=_example_count,
        metavar="N",
        help="examples to use for each label (default: all)",
    )
    add("--seed", type=_at_least(0), metavar="N", help="default: 0")
    add("--steps", type=_at_least(0), metavar="N", help="training steps (default: automatic)")
    add("--no-examples", action="store_true", help="save no training text; add cannot follow")
    add("--unlabelled", metavar="FILE", help="texts like those to come, for classification")
    add("--fast", action="store_true", help="classify by a small sentence encoder alone")
    add("--json", action="store_true", help="print one JSON object")
    _add_compute(parser)
    add_rule_flags(parser)
    _add_task(parser, "the task")


def _label(parser: argparse.ArgumentParser) -> None:
    _add_file(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="the folder for the labels, and then the model")
    add("--port", type=_at_least(0), default=8000, help="default: 8000; 0 takes a free one")
    add("--no-browser", action="store_true", help="only print the page's address")
    add("--model", metavar="M", help=f"{_BASE_MODELS} (default: as for fit)")
    _add_compute(parser)
    _add_task(parser, "the task (DIR remembers it)")


def _add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=_folder, metavar="DIR", help="a folder that fit saved")
    _add_file(parser)
    add = parser.add_argument
    add("--out", metavar="DIR", help="the folder to save the model in (default: the same)")
    _add_overwrite(parser, _OTHER_MODEL)
    _add_precision(parser)
    add("--json", action="store_true", help="print one JSON object")
    add("--unlabelled", metavar="FILE", help="texts like those to come, in place of earlier ones")
    add_rule_flags(parser)
    _add_base(parser)


def _suggest(parser: argparse.ArgumentParser) -> None:
    _add_model_and_file(parser)
    add = parser.add_argument
    add("--n", type=_at_least(1), default=20, metavar="N", help="rows to choose (default: 20)")
    add("--out", metavar="FILE", help=".csv, .tsv or .jsonl: the rows, with a label to fill in")
    _add_overwrite(parser)


def _predict(parser: argparse.ArgumentParser) -> None:
    _add_model_and_file(parser)
    add = parser.add_argument
    summary = ".csv, .tsv, .xlsx or .parquet: the input plus answers; else JSON Lines"
    add("--out", metavar="FILE", help=summary)
    _add_overwrite(parser)
    add_rule_flags(parser)
    add("--explain", action="store_true", help="add the evidence for each answer")
    summary = "in extraction, write the text with each span as [LABEL], and never the original"
    add("--redact", action="store_true", help=summary)


def _evaluate(parser: argparse.ArgumentParser) -> None:
    _add_model_and_file(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_rule_flags(parser)
    parser.add_argument("--report", metavar="FILE.html", help="also write a self-contained page")
    _add_overwrite(parser)


def _count(parser: argparse.ArgumentParser) -> None:
    _evaluate(parser)
    add = parser.add_argument
    add("--sample", metavar="LABELLED", help="rows drawn from FILE at random, with their labels")
    add("--by", metavar="COLUMN", help="also count for each value of this column")


def _calibrate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=_folder, metavar="DIR", help="a folder that fit saved")
    _add_file(parser)
    for name in ("precision", "recall"):
        summary = f"set the label's threshold for this {name}"
        add_by_label(parser, f"--target-{name}", f"target_{name}", summary)
    add("--out", metavar="DIR", help="the folder to save the model in (default: the same)")
    _add_overwrite(parser, _OTHER_MODEL)
    _add_precision(parser)
    add("--json", action="store_true", help="print one JSON object")
    _add_base(parser)
    add_rule_flags(parser, shares=False)


def _serve(parser: argparse.ArgumentParser) -> None:
    add, number = parser.add_argument, _at_least(1)
    add("models", nargs="+", type=_folder, metavar="DIR", help="folders that fit saved, or exports")
    add("--host", default="127.0.0.1", help="default: 127.0.0.1, which only this machine reaches")
    add("--port", type=_at_least(0), default=8000, help="default: 8000; 0 takes a free one")
    add("--allow-host", action="append", metavar="NAME", help="a proxy's name; may be repeated")
    add("--max-body", type=number, default=1 << 20, metavar="N", help="bytes (default: 1 MiB)")
    add("--max-queue", type=number, default=1024, metavar="N", help="open items (default: 1024)")
    _add_precision(parser)
    _add_base(parser)
    add_rule_flags(parser)


def _export(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=_folder, metavar="DIR", help="a folder that fit saved")
    add("--out", required=True, metavar="DIR", help="a new folder, or an earlier export")
    add(
        "--precision",
        choices=("auto", "float32", "int8"),
        default="auto",
        help="default: auto, as the model",
    )
    add("--with-examples", action="store_true", help="put the training texts in it too")
    add_rule_flags(parser)
    _add_base(parser)


def _sweep(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a Python file with get_config()")
    add("--workdir", required=True, metavar="DIR", help="runs, table and plot; resumes if used")
    _add_pairs(parser, "--set", "FIELD=VALUE", "override a field of the config")
    add("--shard", type=_shard, default=(0, 1), metavar="I/N", help="run share I of N, from 0")
    add("--side-by-side", type=_at_least(1), metavar="N", help="runs at once on each device")


def _add_model_and_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help=f"a folder that fit saved, or an export; or, zero-shot, {_BASE_MODELS}",
    )
    _add_file(parser)
    _add_compute(parser)
    _add_base(parser)
    _add_task(parser, "the task (zero-shot only: a saved model keeps its own)")


def _add_base(parser: argparse.ArgumentParser) -> None:
    summary = "where a saved model's base model now lies, or a folder of them; may be repeated"
    parser.add_argument("--base", action="append", type=_folder, metavar="FOLDER", help=summary)


def _add_overwrite(parser: argparse.ArgumentParser, what: str = _OTHER_FILE) -> None:
    parser.add_argument("--overwrite", action="store_true", help=f"replace {what}")


def _add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=_FILE)
    _add_pairs(
        parser,
        "--column",
        "ROLE=NAME",
        "read a role, such as text, from this column, from A,B joined, or from A.FIELD",
    )
    parser.add_argument(
        "--encoding", type=_encoding, metavar="NAME", help="of text files, such as cp1250 or cp949"
    )


def _add_compute(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--max-length",
        type=_at_least(1),
        metavar="N",
        help="tokens in a pair; a longer text is read in windows",
    )
    _add_precision(parser)


def _add_precision(parser: argparse.ArgumentParser) -> None:
    choices = ("auto", "float32", "bfloat16", "int8")
    parser.add_argument("--precision", choices=choices, help="default: auto")


def _add_task(parser: argparse.ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title)
    add = functools.partial(group.add_argument, action=_TaskFlag)
    switch = functools.partial(add, nargs=0, const=True)
    add("--task", choices=list(KINDS), metavar="KIND", help=f"{', '.join(KINDS)}; else inferred")
    add("--label", metavar="LABEL", help="declare a label; repeat for each")
    add("--template", metavar="T", help="a label's hypothesis, as in 'The {aspect} is {label}.'")
    shape = "LABEL=TEXT"
    add("--describe", type=_pair(shape), metavar=shape, help="give a label its own hypothesis")
    add("--descriptions", metavar="FILE", help="the same, as JSON or a label,description table")
    switch("--multi-label", help="texts have several labels")
    switch("--ordinal", help="the labels are a scale, as stars are")
    switch("--symmetric", help="a pair has no direction")
    add("--positive", metavar="LABEL", help="of two pair labels, the one that means entailment")
    add("--none-label", metavar="LABEL", help="the label that means no relation")
    summary = "a column to predict; repeat for each. The flags above apply to the last one named"
    add("--question", action=_Question, metavar="COLUMN", help=summary)
    add = functools.partial(group.add_argument)
    add("--hierarchy", metavar="SEPARATOR", help="labels are paths, as ' > ' makes 'a > b'")
    add("--encoder", metavar="NAME", help="classification's sentence encoder, or none")


class _Question(argparse.Action):
    def __call__(self, parser: Any, args: Any, column: Any, flag: Any = None) -> None:
        asked, name = args.question or {}, column.strip()
        if name.lower() in ("", "text", *map(str.lower, asked)):
            raise argparse.ArgumentError(
                self, f"{name!r} is empty, the text or a repeat; remove it"
            )
        args.question = asked | {name: {}}


class _TaskFlag(argparse.Action):
    """After a --question, it belongs to that question alone."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: Any = None) -> None:
        flags = next(reversed(args.question.values())) if args.question else vars(args)
        if self.dest in ("label", "describe"):
            value = [*(flags.get(self.dest) or ()), value]
        flags[self.dest] = self.const or value


def _add_pairs(parser: argparse._ActionsContainer, flag: str, shape: str, summary: str) -> None:
    parser.add_argument(flag, type=_pair(shape), action="append", metavar=shape, help=summary)


def _pair(shape: str) -> Callable[[str], tuple[str, str]]:
    def pair(text: str) -> tuple[str, str]:
        name, equals, value = text.partition("=")
        if not (name.strip() and equals):
            raise argparse.ArgumentTypeError(f"{text!r} is not of the form {shape}")
        return name.strip(), value

    return pair


def _at_least(lowest: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not re.fullmatch("[0-9]{1,9}", text) or int(text) < lowest:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not a whole number from {lowest} to 999999999"
            )
        return int(text)

    return whole_number


def _example_count(text: str) -> int:
    return -1 if text == "-1" else _at_least(1)(text)


def _folder(name: str) -> str:
    if name not in ALIASES and not os.path.exists(os.path.expanduser(name)):
        raise argparse.ArgumentTypeError(f"there is no such folder as {name!r}")
    return name


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(f"{name!r} is not an encoding, such as cp1250") from None
    return name


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch("([0-9]+)/([0-9]+)", text)
    if not parts or int(parts[1]) >= int(parts[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 0 to N-1, such as 0/4")
    return int(parts[1]), int(parts[2])
