"""Dates as people write them → the days that they may mean."""

import contextlib
import datetime
import functools
import threading

import regex

ORDERS = ("dmy", "mdy", "ymd")
UNORDERED = ""  # In place of an order, where a date's own form leaves no doubt
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY, _GAP = r"[0-3]?[0-9](?:st|nd|rd|th|er|º)?", r"[\s,./-]{1,3}"
_YEAR = r"(?:[12][0-9]{3}|[0-9]{2}(?![:.][0-9]))"
_NUMERIC = r"(?P<n>[0-9]{1,4})(?P<by>[./-])(?P<n>[0-9]{1,2})(?P=by)(?P<n>[0-9]{1,4})"
_BY_SIGNS = r"[0-9]{4} ?[年년] ?[0-9]{1,2} ?[月월] ?[0-9]{1,2} ?[日일]"
_IN_NUMBERS = regex.compile(_NUMERIC)


def _dates(month: str, year: str) -> regex.Pattern[str]:
    named = rf"(?:{_DAY}(?:{_GAP}(?:of |de )?)?{month}|\b{month}{_GAP}{_DAY}){year}"
    whole = rf"(?:{_NUMERIC}(?!(?P=by)[0-9])|{named}(?!\p{{L}})|{_BY_SIGNS})"
    return regex.compile(rf"(?i)(?<![0-9]|[0-9][.:/-]){whole}(?![0-9])")


# In English a date may lack its year. Any word may be another language's month.
ENGLISH_DATE = _dates(_MONTH, rf"(?:{_GAP}{_YEAR}|[0-9]{{4}})?")
WHOLE_DATE = _dates(r"\p{L}{3,12}", rf"(?:{_GAP}(?:de )?)?{_YEAR}")
_PARSING = threading.Lock()  # dateparser changes its shared settings as it goes.


@functools.lru_cache(4096)
def readings(written: str) -> dict[str, datetime.date]:
    """The day that it means in each order of day, month and year. Empty if it is no whole date."""
    if numeric := _IN_NUMBERS.fullmatch(written):
        return _of_numbers(numeric.captures("n"))
    if not WHOLE_DATE.fullmatch(written):
        return {}
    import dateparser  # Slow to import, and few texts need it.

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    languages = ["en"] if regex.search(rf"(?i){_MONTH}(?!\p{{L}})", written) else None
    with _PARSING:
        found = dateparser.parse(written, languages=languages, settings=settings)
    return {UNORDERED: found.date()} if found else {}


def near_year(day: datetime.date, written: str, year: int) -> datetime.date:
    """In the century that is nearest to `year`, if `written` gives only two digits of its own."""
    if year and str(day.year) not in written:
        with contextlib.suppress(ValueError):  # 1900 had no 29 February.
            return day.replace(year=day.year + 100 * round((year - day.year) / 100))
    return day


def orders_meaning(written: str, days: set[datetime.date]) -> list[str]:
    """The orders in which `written` may be one of the days."""
    found = readings(written).items()
    return [
        order for order, own in found if any(near_year(own, written, d.year) == d for d in days)
    ]


def is_date(found: regex.Match[str]) -> bool:
    """Of a match of `ENGLISH_DATE`."""
    return not found["by"] or bool(readings(found[0]))


def _of_numbers(numbers: list[str]) -> dict[str, datetime.date]:
    found = {}
    for order in ORDERS:
        year = "%Y" if len(numbers[order.index("y")]) == 4 else "%y"
        layout = " ".join(year if part == "y" else f"%{part}" for part in order)
        with contextlib.suppress(ValueError):
            day = datetime.datetime.strptime(" ".join(numbers), layout).date()
            found[UNORDERED if len(numbers[0]) == 4 else order] = day
    return found
