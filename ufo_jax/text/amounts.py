"""Amounts as people write them → numbers."""

import regex

_GROUPED = r"[0-9]{1,3}(?:(?P<by>[,.'’ \xa0\u202f])[0-9]{3})(?:(?P=by)[0-9]{3}){0,4}"
_INDIAN = r"[0-9]{1,2}(?:,[0-9]{2}){1,3},[0-9]{3}"
NUMBER = regex.compile(
    rf"(?<![0-9]|[0-9][.,:/-])(?:{_INDIAN}|{_GROUPED}|[0-9]{{1,15}})(?:[.,][0-9]{{1,4}})?"
    r"(?![0-9]|[.,:/-][0-9])"
)
_CURRENCY = r"(?:\p{L}{0,3}\p{Sc}|\p{L}{1,7}\.?)"
_AMOUNT = regex.compile(
    rf"(?P<minus>[-−(])? ?(?P<currency>{_CURRENCY})? ?(?P<minus>[-−])?"
    rf"(?P<number>{NUMBER.pattern})(?:[.,]-|(?P<minus>[-−]))? ?(?P<currency>{_CURRENCY})?\)?"
)
_SCALES = {
    word: 10**power
    for power, words in {
        3: "k thousand tsd",
        5: "lakh lakhs",
        6: "m mn mln mio million",
        7: "crore crores",
        9: "b bn bln mrd billion",
    }.items()
    for word in words.split()
}
_TWO_WAYS = regex.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_DECIMALS = regex.compile(r"([.,])(?:[0-9]{1,2}|[0-9]{4})\Z")


def amount(written: str, decimal_mark: str = "") -> float | None:
    """None if it is no amount, or if it is such as 1.200 and no `decimal_mark` settles that."""
    from price_parser import Price

    if not (found := _AMOUNT.fullmatch(written)):
        return None
    number = regex.sub(r"[^0-9.,]", "", found["number"])
    mark = None
    if two_ways := _TWO_WAYS.fullmatch(number):
        if not decimal_mark and two_ways[1] == ".":
            return None
        mark = decimal_mark or "."
    elif len(marks := regex.findall("[.,]", number)) == 1 or len({*marks}) == 2:
        mark = marks[-1]
    price = Price.fromstring(number, decimal_separator=mark)
    if price.amount is None or not (scale := _scale(found)):
        return None
    return float(price.amount * scale * (-1 if found["minus"] else 1))


def _scale(found: regex.Match[str]) -> int | None:
    """What the word after a number multiplies it by. None where that is in doubt."""
    from price_parser import Price

    words = found.captures("currency")
    if not words or found.start("currency") < found.end("number"):
        return 1
    word = words[-1].casefold().rstrip(".")
    if len(word) == len(words) == 1 and word in _SCALES:  # Without a currency, "5 m" may be metres.
        return None
    is_currency = len(word) <= 3 or Price.fromstring(f"1 {words[-1]}").currency
    return _SCALES.get(word, 1 if is_currency or word in ("dollars", "pounds") else None)


def is_money(written: str) -> bool:
    """Whether it has decimals or a currency, as an invoice's number has not."""
    from price_parser import Price

    found = _AMOUNT.fullmatch(written)
    if found and found["currency"]:
        currency = (Price.fromstring(written).currency or "").casefold()
        return currency in map(str.casefold, found.captures("currency")) or "$" in currency
    return bool(found and regex.search("[.,]", found["number"]))


def decimal_mark_of(written: str) -> str:
    """Empty unless its number shows one."""
    number = NUMBER.search(written)
    decimals = number and _DECIMALS.search(number[0])
    return decimals[1] if decimals else ""
