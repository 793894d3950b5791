"""A tool's export → a table with plain columns for the text, the label and the spans.

The tool's own columns stay, so that --column can still name them.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ufo_jax.files.cells import as_text
from ufo_jax.files.layouts import CHATS, LAYOUTS, PRODIGY_VERDICTS, Layout
from ufo_jax.files.limits import HEADER_SEARCH_ROWS, SAMPLE_ROWS
from ufo_jax.files.nested import fitting_keys, members, named_values, select, structure
from ufo_jax.files.offsets import holds_spans, span_parts
from ufo_jax.files.prose import mostly_prose
from ufo_jax.files.table import Origin, Table, TableRow, peeked, shown
from ufo_jax.tasks.labels import label_key

_Cells = Mapping[str, object]
_GUESSES = "predictions?|suggestions|drafts"
_ENTITY_KEYS = ("slot_name", "alias", "parameterId", "entity", "entityType")
_RECEIPTS = ("annotation_id", "_view_id")  # Label Studio and Prodigy note so that someone answered.
_ANNOTATIONS = re.compile("annot|entit|span|label|^ner|^tags|slot|respons|class|output|_view_id")


def recognised(table: Table) -> Table:
    if len(table.header) < 2 and not table.keyed:  # A pipe of plain lines must not be kept waiting.
        return table
    start, table = peeked(table, HEADER_SEARCH_ROWS)

    def shows(sign: str) -> bool:
        return any(select(row.cells, sign.lstrip("!")) for row in start) != sign.startswith("!")

    fitting = (own for own in _possible(tuple(table.header)) if all(map(shows, own.signs.split())))
    return table._replace(layout=next(fitting, table.layout))


@lru_cache(maxsize=64)
def _possible(header: tuple[str, ...]) -> list[Layout]:
    """Most layouts are ruled out by the names alone, which a server meets with every item."""
    starts = {layout: re.findall(r"(?<!\S)[^!@\s][^/@\s]*", layout.signs) for layout in LAYOUTS}
    return [own for own in LAYOUTS if all(fitting_keys(start, header) for start in starts[own])]


def tool_columns(layout: Layout, header: Sequence[str]) -> list[str]:
    """Those in which a tool keeps its answers and its books."""
    paths = [*layout.signs.split(), layout.people, layout.aside, _GUESSES] if layout.signs else []
    steps = [re.split("[/@]", path)[0] for path in paths if not path.startswith("!")]
    own = "|".join(step for step in steps if step.strip("(.*)"))
    return [name for name in header if re.fullmatch(own, name) and name not in ("id", "text")]


def unpack_export(
    table: Table, origin: Origin, kind: str | None, *, labelled: bool, multi_label: bool
) -> Table:
    if not (layout := table.layout).signs:
        return table
    if layout is PRODIGY_VERDICTS and labelled and kind != "extraction":
        table = _verdicts_on_one_label(table, origin, multi_label)
        layout = table.layout
    start, table = peeked(table, SAMPLE_ROWS)
    answers = [vote for row in start for vote in _votes(row.cells, layout)]
    of_spans = {question for question, answer in answers if holds_spans(answer)}
    questions = [*dict.fromkeys(question for question, _ in answers if question not in of_spans)]
    replies = [answer for _, answer in answers if labelled and layout in CHATS]
    if mostly_prose(replies) and len({*map(str, replies)}) == len(replies):
        raise origin.error(f"replies such as {shown(replies[0])} are prose; give each as a label")
    # Several questions keep their names, for the user to choose from.
    columns = {name: name if len(questions) > 1 else "label" for name in questions}
    marked = "spans" in table.header or any(any(_spans(r.cells, layout, questions)) for r in start)
    with_spans = kind == "extraction" or (kind is None and marked and not questions)
    table = table._replace(layout=layout if with_spans else layout._replace(spans=""))

    def unpacked(row: TableRow) -> TableRow:
        if row.problem:
            return row
        cells = row.cells | _item_cells(row.cells, layout)
        if "options" in layout.aside:  # They would make it a multiple-choice question.
            cells.pop("options", None)
        if questions or layout.label == "label":  # One that came with the text is not an answer.
            cells.pop("label", None)
        votes: dict[str, list[object]] = defaultdict(list)
        if with_spans and layout.spans:
            votes["spans"] = [*_spans(row.cells, layout, questions)]
        for question, answer in () if with_spans else _votes(row.cells, layout):
            if question not in of_spans and not holds_spans(answer):
                column = columns.setdefault(question, question if columns else "label")
                votes[column].append(answer)
        cells |= dict.fromkeys([*votes, *(() if with_spans else columns.values())])
        for column, given in votes.items():
            if len(given) == 1 or len({frozenset(map(_gist, members(own))) for own in given}) == 1:
                cells[column] = given[0]
            elif given and labelled:
                message = f"the answers for {column!r} disagree; each such row has no label there"
                origin.notice(f"disagreement in {column}", message, row.place)
        return row._replace(cells=cells)

    header = list({name: None for row in start for name in unpacked(row).cells}) or table.header
    aside = [*table.aside, *tool_columns(layout, header), *columns.values(), "spans", layout.fields]
    return table._replace(header=header, records=map(unpacked, table.records), aside=aside)


def _gist(answer: object) -> str:
    return str(span_parts(answer)[:3] if holds_spans([answer]) else answer)


def _item_cells(cells: _Cells, layout: Layout) -> dict[str, object]:
    if layout.text:
        parts = [part for part in select(cells, layout.text) if isinstance(part, str)]
        return {"text": "\n".join(parts)}
    if layout.pieces:
        text, spans = "", []
        for piece in select(cells, f"{layout.pieces}@text=.+"):
            start, text = len(text), text + str(select(piece, "text")[0])
            if names := [name for key in _ENTITY_KEYS for name in select(piece, key) if name]:
                spans.append([start, len(text), names[0]])
        return {"text": text, "spans": spans}
    return {name: cell for name, cell in named_values(cells, f"{layout.fields}/(.*)") if name}


def _submissions(cells: _Cells, layout: Layout) -> list[tuple[str, object]]:
    return [found for found in named_values(cells, layout.people) if found[1] not in (None, "")]


def _votes(cells: _Cells, layout: Layout) -> list[tuple[str, object]]:
    """Each person's answer to each question."""
    votes: list[tuple[str, object]] = []
    for name, submission in _submissions(cells, layout) if layout.label else ():
        answers = defaultdict(list)
        for question, answer in named_values(submission, layout.label, name or "label"):
            parts = str(answer).split(layout.joiner) if layout.joiner else []
            is_joined = isinstance(answer, str) and len(parts) > 1 and all(parts)  # unlike "C#"
            answers[question].append(parts if is_joined else answer)
        votes += [(question, own if len(own) > 1 else own[0]) for question, own in answers.items()]
    return votes


def _spans(cells: _Cells, layout: Layout, questions: Sequence[str]) -> list[object]:
    """Each person's list. One who submitted a row and marked nothing has found nothing."""
    return [
        [span for found in select(submission, layout.spans) for span in members(structure(found))]
        for name, submission in _submissions(cells, layout)
        if layout.spans and name not in questions
    ]


def _verdicts_on_one_label(table: Table, origin: Origin, multi_label: bool) -> Table:
    """A rejected label leaves open what the text is, unless every row asks about that label."""
    rows, table = peeked(table, None)  # A second label may come on any line.
    asked = [row.cells.get("label") for row in rows if not row.problem]
    if not all(isinstance(label, str) for label in asked):
        return table
    if len({label_key(as_text(label)) for label in asked}) > 1:
        return table
    label = as_text(asked[0])
    verdicts = {"accept": [label], "reject": [] if multi_label else f"not {label}"}
    for row in rows:
        row.cells["label"] = verdicts.get(str(row.cells.get("answer")))
        if row.cells["label"] == f"not {label}":
            message = f"rejected rows are labelled 'not {label}'; with --multi-label they have none"
            origin.notice("rejected", message)
    return table._replace(layout=table.layout._replace(people=".", spans=""))


def refuse_unread_annotations(start: Sequence[TableRow], origin: Origin) -> None:
    """For a file in which no label was found, so that it does not pass for an unlabelled one."""
    for row in start:
        for name, cell in row.cells.items():
            nested = isinstance(value := structure(cell), list | dict) or name in _RECEIPTS
            named = _ANNOTATIONS.search(name.lower()) and not re.search("predict|suggest", name)
            if value and nested and named:
                raise origin.error(
                    f"{shown(name)} shows that this is annotated, but no label or span could be "
                    "read; name their place with --column label=NAME or --column spans=NAME "
                    "(NAME.FIELD for a nested one). `predict` can read the file as it is",
                    row.place,
                )
