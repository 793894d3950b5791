"""Slots in a template or a description: {} and {label} are the label, and the rest are columns."""

import re
from collections.abc import Iterable, Mapping

from ufo_jax.errors import InputError

LABEL = "label"
_NAME = r"(?:[^\W\d][\w .-]*)?"
# Doubled braces keep a slot as text.
_SLOT = re.compile(rf"\{{(?P<literal>\{{{_NAME}\}})\}}|\{{(?P<name>{_NAME})\}}")


def slots(text: str) -> list[str]:
    """Their names in lower case, as an item's fields have them."""
    return [_name(slot) for slot in _SLOT.finditer(text) if not slot["literal"]]


def columns_named(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for text in texts for name in slots(text) if name != LABEL))


def fill(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so that braces in a value stay text."""
    return _SLOT.sub(lambda slot: slot["literal"] or values[_name(slot)], text)


def literal(text: str) -> str:
    """What `fill` turns back into `text`."""
    return re.sub(rf"\{{{_NAME}\}}", r"{\g<0>}", text)


def check_template(template: object) -> None:
    if (
        not isinstance(template, str)
        or slots(template).count(LABEL) != 1
        or re.search("[{}]", _SLOT.sub("", template))
    ):
        raise InputError(
            f"the template {template!r} needs exactly one {{}} or {{label}} for the label, and "
            "other braces only around a column's name; write it like 'This text is about {}.' or "
            "'The {aspect} is {label}.'"
        )


def _name(slot: re.Match[str]) -> str:
    return slot["name"].strip().lower() or LABEL
