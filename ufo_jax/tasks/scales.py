"""Ordered labels: their order, and the number that each stands for."""

import re
from collections.abc import Sequence

from ufo_jax.errors import InputError
from ufo_jax.tasks.items import as_text
from ufo_jax.tasks.labels import Label, listing

# One number, with at most a unit or a scale after it: "4", "-0.5", "4 stars", "4/5", "level 4".
_NUMBERED = re.compile(r"(\D*?)((?:(?<!\w)[-+])?\d*\.?\d+)(/\d+|\D*)")
_GRADE = re.compile("[A-Fa-f]")


def values_of(labels: Sequence[Label]) -> tuple[float, ...]:
    """Each label's own number if all have one; otherwise its place, from 1."""
    return tuple(_numbers(labels) or map(float, range(1, len(labels) + 1)))


def in_order(labels: Sequence[Label]) -> tuple[Label, ...]:
    """Only numbers and letter grades show their order; the alphabet would put high before low."""
    if numbers := _numbers(labels):
        return tuple(label for _, label in sorted(zip(numbers, labels, strict=True)))
    if all(_GRADE.fullmatch(as_text(label)) for label in labels):
        return tuple(sorted(labels, key=lambda label: as_text(label).upper()))
    raise InputError(
        f"cannot tell the order of {listing(labels)}; declare them from lowest to highest, "
        "with labels=[...] (--label low --label high)"
    )


def _numbers(labels: Sequence[Label]) -> list[float] | None:
    found = [_NUMBERED.fullmatch(re.sub("^[−–]", "-", as_text(label))) for label in labels]
    numbers = [float(match[2]) for match in found if match]
    # "2 days" and "1 week" are on different scales.
    units = {(one[1].lower(), one[3].lower().rstrip("s")) for one in found if one}
    return numbers if len(set(numbers)) == len(labels) and len(units) == 1 else None
