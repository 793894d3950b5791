"""The spans, and the links between them, in labelling tools' exports.

Only what a person submitted counts, never a model's suggestion.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain

from ufo_jax.files.cells import CellError
from ufo_jax.files.exports import BOOKKEEPING
from ufo_jax.files.limits import SAMPLE_ROWS
from ufo_jax.files.nested import field, members
from ufo_jax.files.span_cells import from_offsets, span_list
from ufo_jax.files.table import Origin, Table, TableRow, peeked

_Cells = Mapping[str, object]


def is_label_studio(table: Table) -> bool:
    tasks = {"annotations", "completions", "predictions"} & {*table.header}
    is_import = {*table.header} <= {"id", "data", "meta"}
    return isinstance((table.first or {}).get("data"), dict) and bool(tasks or is_import)


def results_of(cells: _Cells) -> list[list[object]]:
    """Label Studio's: each person's list of results."""
    given = members(cells.get("annotations", cells.get("completions")))
    return [members(field(one, "result")) for one in given if not field(one, "was_cancelled")]


def regions_of(results: list[object]) -> list[object]:
    """A region also has a result for each further question about it, which has no "labels"."""
    return [one for one in results if field(one, "type") in ("labels", "hypertextlabels")]


def unpack_spans(table: Table, origin: Origin) -> Table:
    """`table` as it is, unless its columns are those of a known tool."""
    names = {*table.header}
    if is_label_studio(table):
        unpack = _label_studio
    elif "answer" in names and names & {"_task_hash", "_input_hash", "spans", "tokens"}:
        unpack = _prodigy
    elif {"annotation_id", "lead_time"} <= names:
        unpack = _flat_label_studio
    else:
        return table

    def unpacked(row: TableRow) -> TableRow:
        return row._replace(cells=unpack(row, origin))

    start, table = peeked(table._replace(records=map(unpacked, table.records)), SAMPLE_ROWS)
    header = list({name: None for row in start for name in row.cells})
    return table._replace(header=header, aside=[*BOOKKEEPING, "data", "annotations", "completions"])


def _label_studio(row: TableRow, origin: Origin) -> dict[str, object]:
    answers = [[field(one, "value") for one in regions_of(own)] for own in results_of(row.cells)]
    keys = ("start", "end", "labels")
    if (
        len({frozenset(str([field(one, key) for key in keys]) for one in own) for own in answers})
        > 1
    ):
        origin.notice(
            "disagreement", "the spans disagree; each such row has none to use", row.place
        )
        answers = []
    data = row.cells.get("data")
    return (
        row.cells | (data if isinstance(data, dict) else {}) | {"spans": next(iter(answers), None)}
    )


def _flat_label_studio(row: TableRow, origin: Origin) -> dict[str, object]:
    """Its CSV and JSON-MIN leave the cell out where a person found nothing."""
    if not row.cells.get("annotation_id") or any(map(span_list, row.cells.values())):
        return row.cells
    return row.cells | {"spans": []}


def _prodigy(row: TableRow, origin: Origin) -> dict[str, object]:
    is_partial = row.cells.get("_view_id") == "ner"
    if is_partial:
        message = "a yes or no to one span leaves the others unknown; such rows have none to use"
        origin.notice("binary", message, row.place)
    accepted = row.cells.get("answer") == "accept" and not is_partial
    return row.cells | {"spans": (row.cells.get("spans") or []) if accepted else None}


def unpack_links(table: Table, origin: Origin) -> Table:
    """A row of `text`, `head`, `tail` and `label` for each link of Label Studio or doccano."""
    if not (is_label_studio(table) or {"entities", "relations"} <= {*table.header}):
        return table
    rows, table = peeked(table, None)
    found = [list(_links(row, origin)) for row in rows]
    if not any(found):
        return table
    if unlinked := [row.place for row, own in zip(rows, found, strict=True) if not own]:
        origin.notice("unlinked", f"left out {len(unlinked)} text(s) with no link", unlinked[0])
    links = list(chain(*found))
    return Table(list(links[0].cells), iter(links))


def _links(row: TableRow, origin: Origin) -> Iterator[TableRow]:
    data = row.cells.get("data")
    cells = data if isinstance(data, dict) else row.cells
    doccano = members(row.cells.get("entities")) + members(row.cells.get("relations"))
    for results in results_of(row.cells) or [doccano]:
        ends = {str(field(one, "id")): one for one in results if field(one, "from_id") is None}
        ends |= {str(field(one, "id")): one for one in regions_of(results)}
        for link in (one for one in results if field(one, "from_id") is not None):
            pair = [ends.get(str(field(link, key))) for key in ("from_id", "to_id")]
            text = str(cells.get("text", cells.get(str(field(pair[0], "to_name")), "")))
            names = [_words_at(text, field(one, "value") or one, row, origin) for one in pair]
            ways = {"left": [names[::-1]], "bi": [names, names[::-1]]}
            labels = field(link, "labels" if field(link, "type") == "relation" else "type")
            for head, tail in ways.get(str(field(link, "direction")), [names]):
                for label in members(labels) or [None]:
                    own = {"text": text, "head": head, "tail": tail, "label": label}
                    yield TableRow(row.place, own)


def _words_at(text: str, region: object, row: TableRow, origin: Origin) -> str:
    try:
        span = from_offsets(text, [region], partial(origin.notice, place=row.place))[0]
    except CellError as error:
        raise origin.error(f"a link's end {error}", row.place) from None
    if not span.start < span.end <= len(text):
        raise origin.error("a link's end is not within its text; mend its offsets", row.place)
    return text[span.start : span.end]
