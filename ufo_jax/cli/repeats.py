"""Rows that repeat one another, or an example that the model was fitted on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ufo_jax.errors import notice_row, notices
from ufo_jax.evaluation.display import item_fields
from ufo_jax.files import FileExamples, Item, Labels
from ufo_jax.files.table import listed
from ufo_jax.tasks import Classification, Task
from ufo_jax.tasks.labels import key_of_texts


def report_repeats(examples: FileExamples, truths: Sequence[Labels], file: str) -> None:
    groups: dict[str, dict[int, Labels]] = defaultdict(dict)
    for item, row, truth in zip(examples.items, examples.row_numbers, truths, strict=True):
        groups[_key(*item_fields(item).values())][row] = truth
    repeated = [
        (list(group), list({repr(label): label for label in group.values()}.values()))
        for group in groups.values()
        if len(group) > 1
    ]
    for (first, *later), labels in repeated:
        same = f"the same text is in {_rows(later)}"
        if len(labels) > 1:
            notice_row(file, first, f"{same}, and the labels differ: {listed(labels)}; keep one")
        else:
            notice_row(file, first, f"{same}, with the same label; each copy counts")


def report_seen(
    examples: FileExamples, task: Task, trained: Iterable[tuple[str, str]], file: str
) -> None:
    """`trained` holds a premise and a hypothesis for each of the model's examples."""
    by_text = isinstance(task, Classification) and not task.columns
    known = {_key(premise) if by_text else _key(premise, claim) for premise, claim in trained}

    def is_known(item: Item) -> bool:
        if by_text and isinstance(task, Classification):
            return _key(task.text(item)) in known
        return any(_key(pair.premise, pair.hypothesis) in known for pair in task.pairs(item))

    numbered = zip(examples.row_numbers, examples.items, strict=True)
    if rows := [row for row, item in numbered if known and is_known(item)]:
        notices.warning(
            "%s: the model was fitted on %d of these %d rows (%s), so the figures are too good; "
            "evaluate on other rows",
            *(file, len(rows), len(examples.items), _rows(rows)),
        )


def _key(*fields: object) -> str:
    return key_of_texts(map(str, fields))


def _rows(numbers: Sequence[int]) -> str:
    return f"{'row' if len(numbers) == 1 else 'rows'} {listed(numbers)}"
