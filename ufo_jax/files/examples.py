"""A file's labelled rows, ready to learn from or to score against."""

from dataclasses import dataclass
from typing import Unpack

from ufo_jax.errors import InputError
from ufo_jax.files.cells import as_text
from ufo_jax.files.formats import FilePath
from ufo_jax.files.items import ItemRow, ItemStream, ReadingOptions, open_items
from ufo_jax.files.label_cells import Labels
from ufo_jax.files.label_checks import notice_lookalikes
from ufo_jax.files.shaping import Item
from ufo_jax.files.table import Origin, listed
from ufo_jax.tasks.labels import MAX_LABELS, Label, is_minus_one, minus_one_is_label

# Their labels are answers to one row, where "Polish" and "polish" may both be right.
_KINDS_WITHOUT_CLASSES = ("choice", "coreference", "extraction")
_PROBLEMS_SHOWN = 5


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
    rows: list[tuple[int, Item, Labels]] = []
    classes: set[str] = set()
    skipped = _Skipped(stream)
    has_classes = stream.kind not in _KINDS_WITHOUT_CLASSES
    for row in stream:
        if row.item is None or row.label is None:
            skipped.add(row)
            continue
        rows.append((row.number, row.item, row.label))
        if has_classes:
            classes.update(as_text(label) for label in _members(row.label))
            _check_class_count(classes, stream, row)
    minus_ones = [number for number, _, label in rows if has_classes and is_minus_one(label)]
    try:
        if minus_ones and not minus_one_is_label(classes, stream.known_labels, stream.ordinal):
            skipped.minus_ones = minus_ones
            rows = [row for row in rows if not is_minus_one(row[2])]
            classes = {name for name in classes if not is_minus_one(name)}
    except InputError as error:
        raise stream.origin.error(str(error), f"row {minus_ones[0]}") from None
    skipped.report(len(rows))
    numbers, items, labels = map(list, zip(*rows, strict=True))
    if has_classes:
        notice_lookalikes(sorted(classes), stream.origin)
        labels = _of_one_type(labels, stream.origin)
    return FileExamples(stream.kind, items, labels, numbers, skipped.count)


class _Skipped:
    """Counts the rows that are left out, and says why."""

    def __init__(self, stream: ItemStream) -> None:
        self._stream = stream
        self._unlabelled: list[int] = []
        self._problems: list[tuple[int, str]] = []
        self.minus_ones: list[int] = []

    @property
    def count(self) -> int:
        return len(self._unlabelled) + len(self._problems) + len(self.minus_ones)

    def add(self, row: ItemRow) -> None:
        if row.problem:
            self._problems.append((row.number, row.problem))
        else:
            self._unlabelled.append(row.number)

    def report(self, kept: int) -> None:
        origin = self._stream.origin
        if not kept:
            raise origin.error(self._why_nothing_is_left())
        for number, problem in self._problems[:_PROBLEMS_SHOWN]:
            origin.notice(f"row {number}", f"skipped: {problem}", f"row {number}")
        if rest := [number for number, _ in self._problems[_PROBLEMS_SHOWN:]]:
            origin.notice("problems", f"skipped more unusable rows: {listed(rest)}")
        if numbers := sorted(self._unlabelled + self.minus_ones):
            rows = "row" if len(numbers) == 1 else "rows"
            message = f"skipped {len(numbers)} {rows} with no label ({rows} {listed(numbers)})"
            if self.minus_ones:
                message += (
                    f"; -1 counts as no label, in {len(self.minus_ones)}: if it is a class, "
                    "declare the labels with --label"
                )
            origin.notice("unlabelled", message)

    def _why_nothing_is_left(self) -> str:
        if self._stream.kind == "extraction" and not self._stream.has_labels:
            return (
                "no span is marked; write them in the texts, as in [Leeds](city), or name their "
                "column with --column spans=NAME, or those of their values with --column fields=A,B"
            )
        if self._stream.plain_text:
            return "there is no header, so there are no labels; add a first line such as text,label"
        if self._stream.header and not self._stream.has_labels:
            return (
                f"there is no label column among {listed(self._stream.header)}; add one, or name "
                "it with --column label=NAME. If each label has a 0/1 column, pass --multi-label"
            )
        if self._problems:
            return "no row can be used; in row {}, {}".format(*self._problems[0])
        if self._unlabelled or self.minus_ones:
            return "no usable row has a label (empty, - and -1 count as none); label some rows"
        return "there are no rows; add some examples"


def _members(label: Labels) -> list[Label]:
    return label if isinstance(label, list) else [label]


def _check_class_count(classes: set[str], stream: ItemStream, row: ItemRow) -> None:
    if len(classes) > MAX_LABELS:
        raise stream.origin.error(
            f"{listed(stream.columns['label'])} holds more than {MAX_LABELS:,} different labels; "
            "if it is the wrong column, name the right one with --column label=NAME",
            f"row {row.number}",
        )


def _of_one_type(labels: list[Labels], origin: Origin) -> list[Labels]:
    if len({type(member) for label in labels for member in _members(label)}) < 2:
        return labels
    origin.notice("types", "the labels are of mixed types, so all are read as text")
    return [[*map(as_text, one)] if isinstance(one, list) else as_text(one) for one in labels]
