"""Labels that were read as written, but may not be meant so."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from ufo_jax.files.label_cells import Labels
from ufo_jax.files.table import Origin, listed, shown
from ufo_jax.tasks.labels import label_key

_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_PLACEHOLDERS = ("na", "n/a", "#n/a", "nan", "null", "\\n", "?")
_SEPARATOR = re.compile(r"[|;\n,]|(?<=\S)#(?=\w)")
_JOINER = re.compile(r"[\s|;,#/+&]+")
_LIKE_A_LIST = re.compile(r".*[|;].*|[\[{].*,.*[\]}]|c\(.*\)", re.DOTALL)


def notice_lookalikes(classes: Sequence[str], origin: Origin) -> None:
    """Cells are never retyped, so say when a label looks like a gap or like another label."""
    if placeholders := [name for name in classes if name.lower() in _PLACEHOLDERS]:
        message = f"{listed(placeholders)} is read as a label"
        origin.notice("placeholders", f"{message}; to mark a row unlabelled, leave it empty")
    keys = set(map(label_key, classes))
    for name in classes:
        if len(parts := set(_JOINER.split(label_key(name)))) > 1 and parts <= keys:
            message = f"{shown(name)} is made of other labels, and is one more; if it is several"
            origin.notice("joined", f"{message}, put | between them and pass --multi-label")
    spellings: dict[Decimal | str, str] = {}
    for name in classes:
        key = Decimal(name) if _NUMBER.fullmatch(name) else unicodedata.normalize("NFKC", name)
        if (other := spellings.setdefault(key, name)) != name:
            origin.notice(
                "alike", f"{listed([other, name])} are two labels; if they are one, spell it once"
            )


def check_single_labels(labels: Sequence[Labels], rows: Sequence[int], origin: Origin) -> None:
    """Refuse a label that is made of the file's other labels; mention one that only may be."""
    first_rows: dict[str, int] = {}
    for label, row in zip(labels, rows, strict=True):
        first_rows.setdefault(str(label), row)
    parts = {label: _parts(label) for label in first_rows}
    uses = Counter(part for group in set(parts.values()) for part in group)
    alone = {part for group in parts.values() if len(group) == 1 for part in group}
    for label, group in parts.items():
        if len(group) < 2:
            continue
        place = f"row {first_rows[label]}"
        if group & alone and all(uses[part] > 1 for part in group):
            raise origin.error(
                f"the label {shown(label)} looks like several; pass --multi-label, or, if it is "
                "one label, declare each of the labels with --label",
                place,
            )
        if group & alone or _LIKE_A_LIST.fullmatch(label):
            message = f"{shown(label)} is read as one label; if it is several, pass --multi-label"
            origin.notice("several", message, place)


def _parts(label: str) -> frozenset[str]:
    return frozenset(label_key(part) for part in _SEPARATOR.split(label.strip("[]{}"))) - {""}
