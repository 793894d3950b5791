"""The exports of labelling tools → tables with a plain column for the label.

Only what a person submitted counts, never a model's suggestion. The tool's own columns stay, so
that --column can still name them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ufo_jax.files.cells import as_text, tidy
from ufo_jax.files.limits import SAMPLE_ROWS
from ufo_jax.files.nested import field, members, structure
from ufo_jax.files.table import Origin, Table, TableRow, peeked
from ufo_jax.tasks.labels import label_key

_Cells = Mapping[str, object]
_Answers = Iterator[tuple[str, object]]  # a question, and one person's answer to it
_VERDICTS = ("accept", "reject", "ignore")
BOOKKEEPING = {"predictions", "prediction", "suggestions", "drafts", "Comments", "spans", "config"}


class _Tool(NamedTuple):
    answers: Callable[[_Cells], _Answers]
    texts_in: str = ""  # the object that holds the item's fields
    left_out: str = ""  # a column that would pass for a role


def unpack_export(table: Table, origin: Origin, *, labelled: bool, multi_label: bool) -> Table:
    """`table` as it is, unless its columns are those of a known tool."""
    if "cats" in table.header and not table.keyed:
        start, table = peeked(table, 1)
        table = table._replace(first={"cats": structure(start[0].cells["cats"])} if start else None)
    if (tool := _recognise(table)) is None:
        return table
    if tool.answers is _prodigy and labelled and "accept" not in table.header:
        rows, table = peeked(table, None)  # A second label may come on any line.
        asked = {label_key(tidy(str(row.cells.get("label")))) for row in rows}
        if len(asked) == 1 and isinstance(label := rows[0].cells.get("label"), str):
            tool = tool._replace(answers=_prodigy_binary(as_text(label), origin, multi_label))
    start, table = peeked(table, SAMPLE_ROWS)
    questions = list({question: None for row in start for question, _ in tool.answers(row.cells)})
    # Several questions keep their names, for the user to choose from.
    columns = {name: name if len(questions) > 1 else "label" for name in questions}

    def unpacked(row: TableRow) -> TableRow:
        texts = row.cells.get(tool.texts_in)
        cells = {**row.cells, **(texts if isinstance(texts, dict) else {})}
        cells.pop(tool.left_out, None)
        if questions:  # A label that was imported with the text is not an answer.
            cells.pop("label", None)
        votes: dict[str, list[object]] = defaultdict(list)
        for question, answer in tool.answers(row.cells):
            votes[columns.setdefault(question, question if columns else "label")].append(answer)
        cells |= dict.fromkeys(columns.values())
        for column, answers in votes.items():
            if len({frozenset(map(str, members(answer))) for answer in answers}) == 1:
                cells[column] = answers[0]
            else:
                message = f"the answers for {column!r} disagree; each such row has no label there"
                origin.notice(f"disagreement in {column}", message, row.place)
        return row._replace(cells=cells)

    header = list({name: None for row in start for name in unpacked(row).cells})
    aside = [tool.texts_in, *columns.values(), *BOOKKEEPING]
    aside += [name for name in header if holds_answers(name) or ".suggestion" in name]
    records = map(unpacked, table.records)
    return table._replace(header=header or table.header, records=records, aside=aside)


def holds_answers(column: str) -> bool:
    """Whether a tool keeps its answers there, which would be read in place of a typed label."""
    own = ("annotations", "completions", "responses", "accept", "_task_hash", "annotation_agent")
    return column in own or column.endswith(".responses")


def _recognise(table: Table) -> _Tool | None:
    names = set(table.header)
    first = table.first or {}
    if isinstance(first.get("data"), dict) and (
        names & {"annotations", "completions", "predictions"} or names <= {"id", "data", "meta"}
    ):
        return _Tool(_label_studio, texts_in="data")
    if {"annotation_id", "lead_time", "choice"} <= names and "label" not in names:
        return _Tool(_column("choice"))  # Label Studio's CSV and JSON-MIN
    if first.get("answer") in _VERDICTS and names & {"accept", "_task_hash"}:
        return _Tool(_prodigy, left_out="options")
    if isinstance(first.get("fields"), dict) and "responses" in names:
        return _Tool(_argilla, texts_in="fields")
    if any(name.endswith(".responses") for name in names):
        return _Tool(_flat_argilla)
    if {"annotation", "annotation_agent"} <= names:
        return _Tool(_column("annotation"), texts_in="inputs")  # Argilla 1
    if isinstance(first.get("cats"), dict | list) and "text" in names and "label" not in names:
        return _Tool(_column("cats"))  # spaCy
    if {"id", "label", "Comments"} <= names and not table.keyed:
        return _Tool(_doccano_csv)
    return None


def _column(name: str) -> Callable[[_Cells], _Answers]:
    return lambda cells: iter([(name, cells.get(name))])


def _label_studio(cells: _Cells) -> _Answers:
    for annotation in members(cells.get("annotations", cells.get("completions"))):
        if not field(annotation, "was_cancelled"):
            for result in members(field(annotation, "result")):
                value = field(result, "value")
                if field(value, "choices") is not None or field(value, "taxonomy") is not None:
                    yield str(field(result, "from_name")), field(value, "choices") or value


def _prodigy(cells: _Cells) -> _Answers:
    """A rejected label says what the text is not, which leaves open what it is."""
    if (chosen := cells.get("accept", cells.get("label"))) is not None:
        yield "label", chosen if cells.get("answer") == "accept" else None


def _prodigy_binary(label: str, origin: Origin, multi_label: bool) -> Callable[[_Cells], _Answers]:
    """Where every row asks about one label, to reject it is a whole answer."""
    without = [] if multi_label else f"not {label}"

    def answers(cells: _Cells) -> _Answers:
        verdict = str(cells.get("answer"))
        if verdict == "reject" and without:
            message = f"rejected rows are labelled {without!r}; with --multi-label they have none"
            origin.notice("rejected", message)
        yield "label", {"accept": [label], "reject": without}.get(verdict)

    return answers


def _argilla(cells: _Cells) -> _Answers:
    responses = cells.get("responses")
    for question, given in responses.items() if isinstance(responses, dict) else ():
        for response in members(given):
            if field(response, "status") in (None, "submitted"):
                yield question, field(response, "value")


def _flat_argilla(cells: _Cells) -> _Answers:
    for name in cells:
        if name.endswith(".responses"):
            statuses = members(structure(cells.get(f"{name}.status")))
            for place, answer in enumerate(members(structure(cells[name] or None))):
                if statuses[place : place + 1] in ([], ["submitted"]):
                    yield name.removesuffix(".responses"), answer


def _doccano_csv(cells: _Cells) -> _Answers:
    """doccano joins labels with #. One at either end, as in "C#", belongs to the label."""
    parts = str(cells["label"]).split("#")
    yield "label", parts if len(parts) > 1 and all(parts) else cells["label"]
