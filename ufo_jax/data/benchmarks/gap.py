"""GAP: a passage, a pronoun and two names."""

import re
from collections.abc import Iterable
from pathlib import Path

from ufo_jax.data.benchmarks.published import PublishedRow, read_table
from ufo_jax.data.benchmarks.split import Split, in_canonical_order

NEITHER = "neither"
GENDERS = {
    **dict.fromkeys(("he", "him", "his"), "masculine"),
    **dict.fromkeys(("she", "her", "hers"), "feminine"),
}
_COLUMNS = (
    *("Text", "Pronoun", "Pronoun-offset"),
    *("A", "A-offset", "A-coref", "B", "B-offset", "B-coref"),
)


def read_file(path: Path) -> Split[dict[str, object]]:
    return from_rows(read_table(path, {name: (name,) for name in _COLUMNS}))


def from_rows(rows: Iterable[PublishedRow]) -> Split[dict[str, object]]:
    return in_canonical_order(map(_example, rows))


def _example(row: PublishedRow) -> tuple[dict[str, object], str]:
    pronoun, candidates = row.text("Pronoun"), [row.text("A"), row.text("B")]
    if pronoun.lower() not in GENDERS:
        raise row.error(f"the pronoun {pronoun[:40]!r} is not one of {', '.join(GENDERS)}")
    corefers = [_flag(row, "A-coref"), _flag(row, "B-coref")]
    if all(corefers):
        raise row.error("A-coref and B-coref are both TRUE, and at most one may be")
    answer_index = [*corefers, True].index(True)
    item: dict[str, object] = {
        "text": row.fields["Text"].rstrip(),
        "pronoun": pronoun,
        "pronoun_offset": _offset(row, "Pronoun"),
        "candidates": candidates,
        "candidate_offsets": [_offset(row, "A"), _offset(row, "B")],
        "answer_index": answer_index,
    }
    return item, [*candidates, NEITHER][answer_index]


def _flag(row: PublishedRow, field: str) -> bool:
    value = row.text(field)
    if value.lower() not in ("true", "false"):
        raise row.error(f"{field} is {value[:40]!r}, not TRUE or FALSE")
    return value.lower() == "true"


def _offset(row: PublishedRow, field: str) -> int:
    mention, offset = row.text(field), row.text(f"{field}-offset")
    if not (
        re.fullmatch("[0-9]{1,9}", offset) and row.fields["Text"].startswith(mention, int(offset))
    ):
        raise row.error(f"Text does not have {mention[:40]!r} at {field}-offset {offset[:20]}")
    return int(offset)
