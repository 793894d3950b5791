"""The links between spans in Label Studio, doccano, Prodigy and brat → rows of relations."""

from collections.abc import Iterator

from ufo_jax.files.cells import CellError
from ufo_jax.files.nested import field, members, select
from ufo_jax.files.offsets import Counting, Marked, from_offsets, settle_counting
from ufo_jax.files.table import Origin, Table, TableRow, peeked

_Link = tuple[int, Marked, object]  # who drew it, the text with its two ends, and its label


def unpack_links(table: Table, origin: Origin) -> Table:
    """`table` as it is, unless it is a tool's export with links."""
    if not table.layout.signs:
        return table
    rows, table = peeked(table, None)
    found = [list(_links(row, table)) for row in rows]
    if not any(found):
        return table
    if unlinked := [row.place for row, own in zip(rows, found, strict=True) if not own]:
        origin.notice("unlinked", f"left out {len(unlinked)} text(s) with no link", unlinked[0])
    counting = settle_counting([link[1] for own in found for link in own], Counting(), origin)

    def relation(place: str, person: int, ends: Marked, label: object) -> TableRow:
        try:
            head, tail = (from_offsets(ends._replace(spans=[end]), counting) for end in ends.spans)
        except CellError as error:
            return TableRow(place, {}, f"at a link's end, {error}")
        names = [ends.text[spans[0].start : spans[0].end] for spans in (head, tail)]
        return TableRow(place, dict(zip(header, [ends.text, *names, label, person], strict=True)))

    header = ["text", "head", "tail", "label", "annotator"]
    links = zip(rows, found, strict=True)
    return Table(header, (relation(row.place, *link) for row, own in links for link in own))


def _links(row: TableRow, table: Table) -> Iterator[_Link]:
    cells = field(row.cells, table.layout.fields) or row.cells
    for person, submission in enumerate(select(row.cells, table.layout.people)):
        regions = select(submission, "result@type=(hypertext)?labels,entities@id=.+")
        by_id = {str(field(region, "id")): region for region in regions}
        for link in select(submission, "result@from_id=.+,relations@"):
            ids = (field(link, key) for key in ("from_id", "to_id"))
            pair = select(link, "head_span,child_span") or [by_id.get(str(key)) for key in ids]
            text = field(cells, "text") or field(cells, str(field(pair[0], "to_name"))) or ""
            pair = [field(region, "value") or region for region in pair]
            # Prodigy links plain words too, and those have no label.
            pair = [{**end, "label": "end"} if isinstance(end, dict) else end for end in pair]
            ways = {"left": [pair[::-1]], "bi": [pair, pair[::-1]]}
            labels = select(link, "labels?,@type=(?!relation$).*/type")
            for ends in ways.get(str(field(link, "direction")), [pair]) if len(pair) == 2 else ():
                for label in members(next(iter(labels), None)) or [None]:
                    yield person, Marked(str(text), ends), label
