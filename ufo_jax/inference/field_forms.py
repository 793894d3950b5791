"""What a field's example values are like: their size, and whether they are dates or amounts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.inference.encoder import Json
from ufo_jax.text import amounts, dates
from ufo_jax.text.values import typed_date

DATE, AMOUNT = "date", "amount"
_OTHER_KIND = -4.0  # The log-odds of a value that is no date, where the examples are dates


class Sample(NamedTuple):
    """An example's value."""

    typed: str
    written: str  # As its text has it
    words: int
    line_breaks: int


class FieldForm(NamedTuple):
    """It holds no text."""

    kind: str = ""
    orders: Sequence[str] = ()  # Of day, month and year, as far as the examples show them
    decimal_mark: str = ""
    most_words: int = 0  # 0 where no example has a value
    line_breaks: Sequence[int] = ()  # Of each example's value
    absence: float = 0.0  # The log-odds that a document has no value
    decade: int = 0  # The examples' usual one, which gives a two-digit year its century

    @classmethod
    def of(cls, samples: Sequence[Sample], empty: int) -> "FieldForm":
        if not samples:
            return cls()
        written, kind = [sample.written for sample in samples], ""
        if 2 * sum(bool(dates.readings(value)) for value in written) > len(written):
            kind = DATE
        elif 2 * sum(amounts.amount(value, ".") is not None for value in written) > len(written):
            kind = AMOUNT if any(map(amounts.is_money, written)) else ""
        marks = {amounts.decimal_mark_of(value) for value in written} - {""}
        return cls(
            kind,
            sorted({_order(sample) for sample in samples} - {""}) if kind == DATE else (),
            marks.pop() if len(marks) == 1 else "",
            8 + 2 * max(sample.words for sample in samples),
            sorted(sample.line_breaks for sample in samples),
            float(np.log((empty + 0.5) / (len(samples) + 0.5))),
            _decade(samples) if kind == DATE else 0,
        )

    def log_likelihood(self, written: str, line_breaks: int) -> float:
        alike = (1 + self.line_breaks.count(line_breaks)) / (1 + len(self.line_breaks))
        is_other = self.kind == DATE and not dates.readings(written)
        is_other |= self.kind == AMOUNT and amounts.amount(written, ".") is None
        return float(np.log(alike)) + _OTHER_KIND * is_other

    def parsed(self, written: str) -> Json:
        """The "value" of a date or an amount. It is None where that reads two ways, or none."""
        if self.kind == AMOUNT:
            return {"value": amounts.amount(written, self.decimal_mark)}
        if self.kind != DATE:
            return {}
        found = dates.readings(written)
        days = {found[order] for order in self.orders if order in found} or {*found.values()}
        days = {dates.near_year(day, written, self.decade) for day in days}
        return {"value": days.pop().isoformat() if len(days) == 1 else None}


def _decade(samples: Sequence[Sample]) -> int:
    """0 unless some example was typed with its year in full."""
    typed = [typed_date(sample.typed) for sample in samples]
    years = [d.year for own in typed for d in dates.readings(own).values() if str(d.year) in own]
    return round(int(np.median(years)), -1) if years else 0


def _order(sample: Sample) -> str:
    """The one order in which the text's date can be read, or is the date that was typed."""
    typed = {*dates.readings(typed_date(sample.typed)).values()}
    orders = dates.orders_meaning(sample.written, typed)
    # 25/03/18 might be in 2025, but such dates are too rare to leave the day's place in doubt.
    orders = [order for order in orders if order != "ymd"] or orders
    return orders[0] if len(orders) == 1 else ""
