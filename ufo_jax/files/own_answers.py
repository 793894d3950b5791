"""`predict`'s output, read back: its answers become labels only where a person has checked them."""

import re
import shlex
from collections.abc import Collection, Sequence

from ufo_jax.files.cells import as_text
from ufo_jax.files.limits import HEADER_SEARCH_ROWS
from ufo_jax.files.names import SPAN_NAMES, USUAL_NAMES, plain_name
from ufo_jax.files.nested import select
from ufo_jax.files.span_cells import MARK
from ufo_jax.files.table import Origin, Table, TableRow, listed, peeked, shown

_KEYS = "label confidence scores spans truncated notice expected_value familiarity explanation"
_COMPUTED = re.compile(r"0[.,][0-9]{5,}")  # No person gives a confidence so finely.


def with_answers_found(table: Table, labels: Collection[str]) -> Table:
    """Notes the columns that `predict` wrote. In extraction each of the `labels` has one."""
    header = table.header
    if not (marks := copies("confidence", header) + copies("spans", header)):
        return table
    start, table = peeked(table, HEADER_SEARCH_ROWS)
    paths = ",".join(f"{name},{name}/confidence" for name in marks)
    computed = any(_COMPUTED.fullmatch(str(c)) for row in start for c in select(row.cells, paths))
    if not (runs := len(copies("truncated", header)) or int(computed and not table.layout.signs)):
        return table
    if max(marks, key=header.index) in copies("confidence", header):
        keys = _KEYS.replace("spans", "").split()
    else:
        rows, table = peeked(table, None)
        found = [select(row.cells, f"{marks[-1]}/label") for row in rows]
        keys = [*labels, *(str(label) for own in found for label in own)]
        keys += ["spans", "truncated", "notice"]
    answers = {name: key for key in keys for name in copies(key, header)[-runs:]}
    return table._replace(answers=answers, aside=[*table.aside, *answers])


def checked_answers(table: Table, origin: Origin, known_label: str) -> Table:
    """A person vouches for a row by emptying its confidence or, in extraction, its spans."""
    latest = {key: name for name, key in table.answers.items()}
    proof = latest.get("confidence") or latest["spans"]
    values = {key: name for key, name in latest.items() if key not in _KEYS.split()}
    flag = f"fields={','.join(values.values())}" if values else f"spans={proof}"
    if "confidence" in latest:
        values = {"label": latest.get("label", "")}
        flag = f"label={values['label']}"
    mend = (
        f"empty the {proof!r} cell of each row that you have corrected or checked or, if you have "
        f"checked them all, give --column {shlex.quote(flag)}"
    )
    rows, table = peeked(table, None)
    names = {"label", plain_name(known_label), *USUAL_NAMES["label"], *SPAN_NAMES}
    kept = [name for name in table.header if name not in table.answers]
    theirs = [name for name in kept if plain_name(name) in names or name in values]

    def is_checked(row: TableRow) -> bool:
        marked = "spans" in latest and any(MARK.search(str(row.cells.get(name))) for name in kept)
        left = (_words(row.cells.get(name)) for name in (proof, latest.get("notice", "")))
        return marked or not (row.problem or any(left))

    for row in rows if "spans" in latest else ():
        for label, name in () if is_checked(row) else values.items():
            found = select(row.cells, f"{proof}@")
            said = [select(span, "text") for span in found if select(span, "label") == [label]]
            written = " | ".join(str(text) for texts in said for text in texts)
            if _words(cell := row.cells.get(name)) != _words(written):
                clash = f"{name!r} is {shown(cell)}, but {proof!r} has {shown(written)}"
                raise origin.error(f"{clash}; {mend}", row.place)
    if theirs and not any(map(is_checked, rows)):
        message = f"the labels are read from {listed(theirs)}, not from the model's answers"
        origin.notice("answers", f"{message}; to have those read, {mend}")
        sources = {name: name for name in kept}
    else:
        sources = {name: name for name in kept if name not in theirs} | values
        unchecked = f"the answer is the model's own; {mend}"
        rows = [r if is_checked(r) else TableRow(r.place, {}, r.problem or unchecked) for r in rows]
    records = (r._replace(cells={n: r.cells.get(sources[n]) for n in sources}) for r in rows)
    return table._replace(header=list(sources), records=records)


def with_checked_question(table: Table, question: str, column: str, origin: Origin) -> Table:
    """With several questions, a person vouches for each answer by emptying its confidence."""
    answers = copies(f"predicted_{question}", table.header)
    proofs = copies(f"{question}_confidence", table.header)
    aside = [*table.aside, *answers, *copies("notice", table.header)]
    if not (answers and proofs) or column in answers:  # By naming it, the user vouches for all.
        return table._replace(aside=aside)

    def checked(row: TableRow) -> TableRow:
        if _words(answer := row.cells.get(answers[-1])) and not as_text(row.cells.get(proofs[-1])):
            return row._replace(cells=row.cells | {column: answer})
        if _words(answer) and not as_text(str(row.cells.get(column) or "")):
            flag = shlex.quote(f"{question}={answers[-1]}")
            origin.notice(
                "answers",
                f"{answers[-1]!r} is the model's own answer, and is not read; empty {proofs[-1]!r} "
                f"in each row that you have checked or, if that is all, give --column {flag}",
                row.place,
            )
        return row

    return table._replace(records=map(checked, table.records), aside=aside)


def copies(key: str, header: Sequence[str]) -> list[str]:
    """`predict` puts "predicted_" before a name that is taken, so the longest is the latest."""
    copy = re.compile(f"(predicted_)*{re.escape(key)}", re.IGNORECASE)
    return sorted(filter(copy.fullmatch, header), key=len)


def _words(cell: object) -> list[str]:
    """pandas writes 12.0 for 12 in a column that has gaps."""
    return as_text(str(cell or "")).removesuffix(".0").split()
