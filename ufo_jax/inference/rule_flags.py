"""The decision rule's flags, which the command and an exported program share."""

import argparse
from typing import Any


def add_rule_flags(parser: argparse.ArgumentParser, *, shares: bool = True) -> None:
    """Each is stored under its name in Python, and is None if not given."""
    group = parser.add_argument_group("the decision rule (fit saves it; later flags override it)")
    group.add_argument("--other", metavar="LABEL", help="the answer for a text of no class")
    if shares:
        add_by_label(group, "--share", "shares", "a label's share of real traffic")
    add_by_label(group, "--threshold", "thresholds", "answer the label from this probability")
    summary = "answer null, or leave out a span, below this confidence, from 0 to 1"
    group.add_argument("--min-confidence", type=_probability, metavar="P", help=summary)


def add_by_label(parser: argparse._ActionsContainer, flag: str, name: str, summary: str) -> None:
    parser.add_argument(
        flag, dest=name, type=_labelled, action=_Collect, metavar="LABEL=P", help=summary
    )


class _Collect(argparse.Action):
    def __call__(self, parser: Any, args: Any, pair: Any, flag: Any = None) -> None:
        found, (label, value) = getattr(args, self.dest) or {}, pair
        if found.setdefault(label, value) != value:
            raise argparse.ArgumentError(self, f"{label!r} is given twice; keep one")
        setattr(args, self.dest, found)


def _labelled(text: str) -> tuple[str, float]:
    label, _, value = text.rpartition("=")  # A label may hold a = of its own.
    if not label.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form LABEL=P, as refund=0.3 is")
    return label.strip(), _probability(value)


def _probability(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1, such as 0.8")
