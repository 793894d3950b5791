"""A stream of items → each class's share of them, in all and by group, in bounded memory."""

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ufo_jax.counting import Sample, Shares, is_random, shares_from_mean, tuned_weight
from ufo_jax.errors import InputError, notice_row, notices
from ufo_jax.files.nested import members
from ufo_jax.inference.answers import answer_items
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import FittedModel, chunks
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.tasks import Classification, Extraction, Task
from ufo_jax.tasks.base import Answer, Item
from ufo_jax.tasks.items import as_text, is_absent, plain
from ufo_jax.tasks.labels import LabelIndex, key_of_texts, listing
from ufo_jax.tasks.pairs import key_of

MAX_GROUPS = 1000


class Row(NamedTuple):
    number: int
    item: Item  # An `InputError` stands in for one that could not be read.
    group: object = None


class Drawn(NamedTuple):
    """A random sample of the rows. The columns of `sample` are in the order of `Tally.labels`."""

    name: str  # For messages
    items: Sequence[Item]
    sample: Sample


@dataclasses.dataclass
class _Sums:
    """Of some rows. Those that the model was fitted on are counted by their labels, in `taught`."""

    probabilities: np.ndarray
    taught: np.ndarray
    answers: Counter[Answer] = dataclasses.field(default_factory=Counter)  # Parents too
    rows: int = 0
    taught_rows: int = 0
    unanswered: int = 0

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(*(value + vars(other)[name] for name, value in vars(self).items()))


def check_countable(task: Task) -> None:
    if isinstance(task, Extraction) or not task.fixed_answers():
        raise InputError(
            f"count needs classes that all rows share, which {task.kind} lacks; use predict"
        )


def with_groups(items: Sequence[Item], by: str | Sequence[object] | None) -> Iterator[Row]:
    """`by` has a value for each item, or names the field of the items that holds it."""
    if isinstance(by, str):
        if not any(isinstance(item, Mapping) and by in item for item in items):
            raise InputError(f"the items have no column {by!r}; give by= a value for each item")
        by = [item.get(by) if isinstance(item, Mapping) else None for item in items]
    if by is not None and len(by) != len(items):
        raise InputError(f"by has {len(by)} values for {len(items)} items; give one for each")
    return (Row(n + 1, item, None if by is None else by[n]) for n, item in enumerate(items))


class Tally:
    """Counts with one model and rule.

    `held_out` has examples of the model, each with its probabilities from a fit that lacked it.
    Those count as rows that the model has not learnt by heart, and so may be in the sample.
    """

    def __init__(
        self,
        model: FittedModel,
        rule: DecisionRule,
        held_out: Iterable[tuple[Item, np.ndarray]] = (),
    ) -> None:
        check_countable(model.task)
        self._model, self._rule, self._task = model, rule, model.task
        self.labels: list[Answer] = [plain(label) for label in rule.labels(model.task)]
        self._index = LabelIndex(self.labels)
        self._tree = model.task.tree if isinstance(model.task, Classification) else None
        self._taught: dict[str, Answer] = {}
        for example in model.examples:
            key = key_of_texts(example[:1]) if example.item is None else self._key(example.item)
            self._taught[key] = example.label
        self._held_out = {self._key(item): own for item, own in held_out}
        for key in self._held_out:
            self._taught.pop(key, None)

    def answer_sample(
        self, name: str, items: Sequence[Item], truths: Sequence[Answer], numbers: Sequence[int]
    ) -> Drawn:
        """The labelled rows that show the model's errors: those that it has not learnt by heart."""
        if self._model.fitted and not self._model.examples:
            notices.warning(
                "the model was saved without its examples, so nothing can check that %s holds "
                "none of them; if it does, the intervals are too narrow",
                name,
            )
        usable = []
        records = answer_items(self._model, items, self._rule)
        for number, item, truth, record in zip(numbers, items, truths, records, strict=True):
            if record.get("notice"):
                notice_row(name, number, f"skipped: {record['notice']}")
            else:
                usable.append((item, self._probabilities(item, record), self._marks(truth)))
        fresh = [row for row in usable if self._key(row[0]) not in self._taught]
        if not fresh:
            fault = "the model was fitted on every row" if usable else "there is no usable row"
            raise InputError(
                f"{name}: {fault}, so the model's errors cannot be measured; label other rows, "
                "drawn at random from those to count"
            )
        if len(fresh) < len(usable):
            notices.warning(
                "%s: the model was fitted on %d of these %d rows, so only the other %d measure "
                "its errors",
                *(name, len(usable) - len(fresh), len(usable), len(fresh)),
            )
        kept, probabilities, marks = zip(*fresh, strict=True)
        return Drawn(name, kept, Sample(np.array(probabilities), np.array(marks)))

    def count(
        self, name: str, rows: Iterable[Row], drawn: Drawn | None = None, *, grouped: bool = False
    ) -> Json:
        """What `count --json` prints."""
        places: dict[str, list[int]] = defaultdict(list)  # A text → its rows in the sample
        for place, item in enumerate(drawn.items if drawn else ()):
            places[self._key(item)].append(place)
        groups: dict[str, _Sums] = {}
        copies: dict[str, Counter[str]] = defaultdict(Counter)  # A sampled text → rows, by group
        skipped = 0
        for row, record in self._answered(rows):
            if record.get("notice"):
                notice_row(name, row.number, f"skipped: {record['notice']}")
                skipped += 1
                continue
            group = "" if is_absent(row.group) else as_text(row.group).strip()
            if group not in groups:
                if len(groups) == MAX_GROUPS:
                    raise InputError(
                        f"{name}, row {row.number}: there are more than {MAX_GROUPS:,} groups; "
                        "group by a column with fewer values, such as the month"
                    )
                groups[group] = _Sums(*np.zeros((2, len(self.labels))))
            sums, key = groups[group], self._key(row.item) if drawn else ""
            sums.rows += 1
            self._add_answer(sums, record["label"])
            if drawn and key in places:
                sums.probabilities += drawn.sample.probabilities[places[key][0]]
                copies[key][group] += 1
            elif drawn and key in self._taught:
                sums.taught += self._marks(self._taught[key])
                sums.taught_rows += 1
            else:
                sums.probabilities += self._probabilities(row.item, record)
        if not groups:
            raise InputError(f"{name} has no row that can be answered, so nothing to count")

        first, *rest = groups.values()
        total, located = sum(rest, first), _locate(places, copies)
        within = not drawn or self._check(name, total, drawn, sum(map(len, located.values())))
        weight = drawn and tuned_weight(drawn.sample)
        figures = self._figures(total, drawn and drawn.sample, weight, within)
        figures["skipped"] = skipped
        if grouped:
            figures["groups"] = {}
            for group in _in_order(groups):
                sample = drawn and drawn.sample.take(np.array(located[group], int))
                figures["groups"][group] = self._figures(groups[group], sample, weight, True)
        _notice_limits(figures)
        return figures

    def _answered(self, rows: Iterable[Row]) -> Iterator[tuple[Row, Json]]:
        for chunk in chunks(rows):
            records = answer_items(self._model, [row.item for row in chunk], self._rule)
            yield from zip(chunk, records, strict=True)

    def _add_answer(self, sums: _Sums, answer: Answer) -> None:
        """An answer that fell back to a parent is in no class's raw count, but in that parent's."""
        labels = [plain(label) for label in members(answer)]
        sums.unanswered += answer is None or any(self._index.find(own) is None for own in labels)
        sums.answers.update(labels)

    def _key(self, item: Item) -> str:
        return key_of(self._task, item)

    def _marks(self, answer: Answer) -> np.ndarray:
        marks = np.zeros(len(self.labels))
        marks[[self._index.position(label) for label in members(answer)]] = 1
        return marks

    def _probabilities(self, item: Item, record: Json) -> np.ndarray:
        """The scores are given that the text is of some class, and `other` takes the rest."""
        if self._held_out and (key := self._key(item)) in self._held_out:
            return self._held_out[key]
        familiar = record.get("familiarity", 1.0)
        scores = record["scores"]
        return np.array(
            [familiar * scores[c] if c in scores else 1 - familiar for c in self.labels]
        )

    def _check(self, name: str, total: _Sums, drawn: Drawn, found: int) -> bool:
        """Whether the whole sample is among the rows. One that cannot be random is refused."""
        rows, size = total.rows - total.taught_rows, len(drawn.items)
        if rows and not is_random(total.probabilities / rows, drawn.sample):
            raise InputError(
                f"{drawn.name} is not a random sample of {name}: the model finds a very different "
                "mix of classes in them. Label rows drawn at random, and not rows that were "
                "chosen by their class, by their place or by suggest"
            )
        if found < size:
            notices.warning(
                "%s: %d of these %d rows are not in %s; the figures hold only if they were drawn "
                "at random from the same source",
                *(drawn.name, size - found, size, name),
            )
        return found == size

    def _figures(
        self, sums: _Sums, sample: Sample | None, weight: np.ndarray | None, within: bool
    ) -> Json:
        def of(raw: Mapping[Answer, int], unions: np.ndarray | None) -> Json:
            counts, shares = np.array(list(raw.values())), None
            if sample:
                rows, several = sums.rows - sums.taught_rows, self._task.multi_label
                rest = shares_from_mean(
                    *(sums.probabilities / max(rows, 1), max(rows, 1), sample),
                    multi_label=several,
                    weight=weight,
                    within=within,
                    unions=unions,
                )
                taught = sums.taught if unions is None else sums.taught @ unions
                shares = Shares(*((taught + rows * part) / sums.rows for part in rest))
                if not len(sample.truths):  # Nothing corrects the model's answers.
                    shares = shares._replace(share=(counts / sums.rows).clip(*shares[1:]))
            return {
                label: {
                    "share": _percent(shares.share[n] if shares else count / sums.rows),
                    "share_interval": shares and [_percent(end[n]) for end in shares[1:]],
                    "raw_share": _percent(count / sums.rows),
                    "raw_count": count,
                }
                for n, (label, count) in enumerate(raw.items())
            }

        size = None if sample is None else len(sample.truths)
        figures = {"n": sums.rows, "sample": size, "unanswered": sums.unanswered}
        classes = of({label: sums.answers[label] for label in self.labels}, None)
        if not (tree := self._tree):
            return figures | {"classes": classes}
        raw = {
            parent: sum(sums.answers[label] for label, path in tree.paths.items() if parent in path)
            for parent in tree.parents
        }
        places = np.arange(len(self.labels))
        unions = np.array([np.isin(places, under) for under in tree.parents.values()], float).T
        return figures | {"classes": classes, "parents": of(raw, unions)}


def _locate(
    places: Mapping[str, list[int]], copies: Mapping[str, Counter[str]]
) -> dict[str, list[int]]:
    """Each group's rows in the sample. Any copy of a text is as likely to have been drawn."""
    random = np.random.default_rng(0)
    located: dict[str, list[int]] = defaultdict(list)
    for key, groups in copies.items():
        size = min(len(places[key]), groups.total())
        counts = random.multivariate_hypergeometric(list(groups.values()), size)
        remaining = iter(random.permutation(places[key]).tolist())
        for group, count in zip(groups, counts, strict=True):
            located[group].extend(islice(remaining, count))
    return located


def _in_order(groups: Iterable[str]) -> list[str]:
    """Numbers and dates are sorted. Names, such as the months', keep the file's order."""
    if not all(group[:1].isdecimal() for group in groups if group):
        return list(groups)
    return sorted(groups, key=lambda group: [int(n) for n in re.findall(r"\d{1,18}", group)])


def _notice_limits(figures: Json) -> None:
    if figures["sample"] is None:
        notices.warning(
            "these are the model's raw counts, which its errors may bias; to correct them, label "
            "some rows drawn at random, and give them with --sample (sample=)"
        )
    elif bare := [name for name, own in figures.get("groups", {}).items() if not own["sample"]]:
        notices.warning(
            "the sample has no row of %s, so the shares there are not corrected", listing(bare)
        )


def _percent(share: Any) -> float:
    return round(100 * float(share), 4)
