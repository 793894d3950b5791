"""A file's labelled rows, ready to learn from or to score against."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Unpack

from ufo_jax.errors import InputError, kind_of_notice
from ufo_jax.files.cells import as_text
from ufo_jax.files.formats import FilePath
from ufo_jax.files.items import ItemRow, ItemStream
from ufo_jax.files.label_cells import Labels
from ufo_jax.files.label_checks import notice_lookalikes
from ufo_jax.files.names import ANNOTATOR_NAME, ROW_NUMBERS, plain_name
from ufo_jax.files.nested import members
from ufo_jax.files.opening import ReadingOptions, open_items
from ufo_jax.files.shaping import Item
from ufo_jax.files.table import Origin, listed
from ufo_jax.tasks.labels import MAX_LABELS, is_minus_one, minus_one_is_label

# Their labels are answers to one row, where "Polish" and "polish" may both be right.
_KINDS_WITHOUT_CLASSES = ("choice", "coreference", "extraction", "fields")


@dataclass(frozen=True)
class FileExamples:
    kind: str
    items: list[Item]
    labels: list[Labels]
    row_numbers: list[int]
    skipped: int  # rows with no label, or with no usable item


def read_examples(path: FilePath, **options: Unpack[ReadingOptions]) -> FileExamples:
    """Read the labelled rows, and give notice of the others."""
    with open_items(path, **options) as stream:
        return examples_of(stream)


def examples_of(stream: ItemStream) -> FileExamples:
    rows, skipped = _labelled_and_not(stream, stream)
    if not rows:
        raise stream.origin.error(_why_nothing_is_left(stream, skipped))
    report_skipped(skipped, stream.origin)
    return _examples(rows, len(skipped), stream)


def examples_among(rows: Iterable[ItemRow], stream: ItemStream) -> FileExamples:
    """For a file that is being labelled, where any or all of the `rows` may lack a label."""
    labelled, skipped = _labelled_and_not(rows, stream)
    return _examples(labelled, len(skipped), stream)


def _labelled_and_not(
    every: Iterable[ItemRow], stream: ItemStream
) -> tuple[list[ItemRow], list[ItemRow]]:
    rows: list[ItemRow] = []
    skipped: list[ItemRow] = []
    classes: set[str] = set()
    for row in _without_unread_end(_once_a_text(every, stream), stream):
        (skipped if row.item is None or row.label is None else rows).append(row._replace(cells={}))
        if stream.kind not in _KINDS_WITHOUT_CLASSES:
            classes.update(map(as_text, members(row.label)))
        if len(classes) > MAX_LABELS:
            raise stream.origin.error(
                f"{listed(stream.columns['label'])} holds more than {MAX_LABELS:,} different "
                "labels; if it is the wrong column, name the right one with --column label=NAME"
            )
    minus_ones = [row for row in rows if classes and is_minus_one(row.label)]
    try:
        if minus_ones and not minus_one_is_label(classes, stream.known_labels, stream.ordinal):
            rows, skipped = [r for r in rows if not is_minus_one(r.label)], skipped + minus_ones
    except InputError as error:
        raise stream.origin.error(str(error), f"row {minus_ones[0].number}") from None
    return rows, skipped


def _examples(rows: list[ItemRow], skipped: int, stream: ItemStream) -> FileExamples:
    fields: list[list[Any]] = [[row[place] for row in rows] for place in range(3)]
    numbers, items, labels = fields
    if stream.kind not in _KINDS_WITHOUT_CLASSES:
        classes = {as_text(member) for label in labels for member in members(label)}
        notice_lookalikes(sorted(classes), stream.origin)
        labels = _of_one_type(labels, stream.origin)
    return FileExamples(stream.kind, items, labels, numbers, skipped)


def _once_a_text(every: Iterable[ItemRow], stream: ItemStream) -> Iterator[ItemRow]:
    """Where each annotator has a row, a text counts once, and only if they agree."""
    columns = [name for name in stream.header if ANNOTATOR_NAME.fullmatch(plain_name(name))]
    if not columns:
        yield from every
        return
    texts: dict[str, list[ItemRow]] = defaultdict(list)
    for row in every:
        texts[str(row.number) if row.item is None else repr(row.item)].append(row)
    for rows in texts.values():
        people: dict[str, list[ItemRow]] = defaultdict(list)
        for row in rows:
            if row.label is not None:
                people[str(row.cells.get(columns[0]))].append(row)
        given = ([part for row in own for part in members(row.label)] for own in people.values())
        if len({frozenset(str(part).casefold() for part in parts) for parts in given}) > 1:
            message = "the annotators disagree, so the text has no label"
            yield rows[0]._replace(item=None, label=None, problem=message)
        else:
            yield from next(iter(people.values()), rows[:1])


def _without_unread_end(rows: Iterator[ItemRow], stream: ItemStream) -> Iterator[ItemRow]:
    """Some tools export a row that nobody has reached just as one in which nothing was found."""
    empty: list[ItemRow] = []
    for row in rows:
        written = (str(cell).strip().lower() for cell in row.cells.values() if cell)
        if stream.keeps_unread and not (row.label or "none" in written):
            empty.append(row)
        else:
            yield from (*empty, row)
            empty = []
    unread = (
        "nothing is marked from here to the end, so nobody may have read it; if there is nothing "
        "to find, move it above a marked row, or give its spans as none"
    )
    yield from (r if r.label is None else r._replace(label=None, problem=unread) for r in empty)


def report_skipped(skipped: list[ItemRow], origin: Origin) -> None:
    kinds = defaultdict(list)
    for row in skipped:
        kinds[kind_of_notice(row.problem or "")].append(row)
    unlabelled = kinds.pop("", [])
    for first, *rest in kinds.values():
        likewise = f". Likewise row(s) {listed([row.number for row in rest])}" if rest else ""
        place = f"row {first.number}"
        origin.notice(place, f"skipped: {first.problem}{likewise}", place)
    if numbers := sorted(row.number for row in unlabelled):
        rows = "row" if len(numbers) == 1 else "rows"
        message = f"skipped {len(numbers)} {rows} with no label ({rows} {listed(numbers)})"
        if any(row.label is not None for row in unlabelled):
            message += "; -1 counts as no label: if it is a class, declare the labels with --label"
        origin.notice("unlabelled", message)


def _why_nothing_is_left(stream: ItemStream, skipped: list[ItemRow]) -> str:
    faulty = next((row for row in skipped if row.problem), None)
    if faulty and (stream.has_labels or all(row.problem for row in skipped)):
        return f"no row can be used; in row {faulty.number}, {faulty.problem}"
    if stream.kind == "extraction" and not stream.has_labels:
        return (
            "no span is marked; write them in the texts, as in [Leeds](city), or name their "
            "column with --column spans=NAME, or those of their values with --column fields=A,B"
        )
    if stream.kind == "fields" and not stream.has_labels:
        return "no column holds values that are in the texts; name them with --column fields=A,B"
    if stream.plain_text:
        return "there is no header, so there are no labels; add a first line such as text,label"
    if stream.header and not stream.has_labels:
        message = (
            f"there is no label column among {listed(stream.header)}; add one, or name it "
            "with --column label=NAME. If each label has a 0/1 column, pass --multi-label"
        )
        free = [name for name in stream.header if name not in stream.columns.get("text", ())]
        free = [name for name in free if plain_name(name) not in ROW_NUMBERS]
        if free and stream.kind == "classification":
            flag = shlex.quote(f"fields={','.join(free[:10])}")
            message += f". If the columns hold values to find in the text, give --column {flag}"
            message += ", with --task fields if a text has one of each"
        return message
    if skipped:
        return "no usable row has a label (empty, - and -1 count as none); label some rows"
    return "there are no rows; add some examples"


def _of_one_type(labels: list[Labels], origin: Origin) -> list[Labels]:
    if len({type(member) for label in labels for member in members(label)}) < 2:
        return labels
    origin.notice("types", "the labels are of mixed types, so all are read as text")
    return [[*map(as_text, own)] if isinstance(own, list) else as_text(own) for own in labels]
