"""A task's records as flat, typed columns. Every table and data frame that we write has these."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ufo_jax.inference.encoder import Json
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.tasks.items import plain

# str, int, float or bool; [T] for a list; {name: T} for a record; `object` for any JSON.
CellType = Any
_DECIMALS = 6


class AnswerColumn(NamedTuple):
    name: str
    type: CellType
    read: Callable[[Json], Any]  # From a record
    has_offsets: bool = False  # Whether its cells are spans of the item's text


def answer_columns(
    task: Any, rule: DecisionRule, *, explained: bool = False, redacted: bool = False
) -> list[AnswerColumn]:
    if task.answer_field == "answers":
        return _of_questions(task, rule, explained)
    if task.answer_field == "fields":
        return _of_fields(task.answers())
    if task.answer_field == "spans":
        return _of_spans(task.answers(), redacted)
    label = _label_type(rule.labels(task))
    columns = [_key("label", [label] if task.multi_label else label)]
    columns += [_rounded_key("confidence", float), _TRUNCATED, _NOTICE]
    columns += [_rounded_key("expected_value", float)] * getattr(task, "ordinal", False)
    columns += [_rounded_key("familiarity", float)] * (rule.other is not None)
    return columns + [_rounded_key("explanation", object)] * explained


def cells_of(columns: Sequence[AnswerColumn], record: Json) -> list[Any]:
    return [column.read(record) for column in columns]


def rounded(value: Any) -> Any:
    """For printing. A label that is a number stays as it is."""
    if isinstance(value, float):
        return round(value, _DECIMALS)
    if isinstance(value, dict):
        return {
            key: own if key == "label" and not isinstance(own, dict) else rounded(own)
            for key, own in value.items()
        }
    return list(map(rounded, value)) if isinstance(value, list) else value


def beside(header: Iterable[str], columns: Iterable[AnswerColumn]) -> list[AnswerColumn]:
    """`columns`, where a name that is taken gains "predicted_"."""
    taken, renamed = {name.strip().casefold() for name in header}, []
    for column in columns:
        name = column.name
        while name.casefold() in taken:
            name = f"predicted_{name}"
        taken.add(name.casefold())
        renamed.append(column._replace(name=name))
    return renamed


def _key(name: str, cell_type: CellType) -> AnswerColumn:
    return AnswerColumn(name, cell_type, lambda record: record.get(name))


def _rounded_key(name: str, cell_type: CellType) -> AnswerColumn:
    return AnswerColumn(name, cell_type, lambda record: rounded(record.get(name)))


_TRUNCATED, _NOTICE = _key("truncated", bool), _key("notice", str)


def _label_type(labels: Iterable[object]) -> type:
    types = {type(plain(label)) for label in labels}
    return types.pop() if len(types) == 1 and types <= {int, float, bool} else str


def _giving_way(named: list[AnswerColumn], ours: list[AnswerColumn]) -> list[AnswerColumn]:
    """Programs look for our columns, so those that the user named are the ones to be renamed."""
    return [*beside((column.name for column in ours), named), *ours]


def _of_fields(names: Sequence[Any]) -> list[AnswerColumn]:
    def text(name: object) -> AnswerColumn:
        def read(record: Json) -> str | None:
            found = record["fields"].get(name)
            return found and " ".join(found["text"].split())

        return AnswerColumn(str(name), str, read)

    def lowest(record: Json) -> float | None:
        found = filter(None, record["fields"].values())
        return rounded(min((field["confidence"] for field in found), default=None))

    ours = [AnswerColumn("confidence", float, lowest), _TRUNCATED, _NOTICE]
    return _giving_way(list(map(text, names)), ours)


def _of_spans(labels: Sequence[Any], redacted: bool) -> list[AnswerColumn]:
    def texts(label: object) -> AnswerColumn:
        def read(record: Json) -> str:
            return " | ".join(span["text"] for span in record["spans"] if span["label"] == label)

        return AnswerColumn(str(label), str, read)

    span = {"start": int, "end": int, "label": _label_type(labels), "text": str}
    span["confidence"] = float
    if redacted:
        del span["text"]
    spans = _rounded_key("spans", [span])._replace(has_offsets=not redacted)
    ours = [spans, _TRUNCATED, _NOTICE]
    return _giving_way([] if redacted else list(map(texts, labels)), ours)


def _of_questions(task: Any, rule: DecisionRule, explained: bool) -> list[AnswerColumn]:
    def within(name: str, question: Any, column: AnswerColumn) -> AnswerColumn:
        is_answer = column.name == question.answer_field
        return column._replace(
            name=f"predicted_{name}" if is_answer else f"{name}_{column.name}",
            read=lambda record: (own := record["answers"].get(name)) and column.read(own),
        )

    def is_truncated(record: Json) -> bool:
        return any(own and own["truncated"] for own in record["answers"].values())

    rules = rule.by_question(task)
    named = [
        within(name, question, column)
        for name, question in task.questions.items()
        for column in answer_columns(question, rules[name], explained=explained)
        if column not in (_TRUNCATED, _NOTICE)
    ]
    return _giving_way(named, [_TRUNCATED._replace(read=is_truncated), _NOTICE])
