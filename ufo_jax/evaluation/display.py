"""Users' values as text that a terminal or a browser shows, and does not obey."""

import html
import json
import re
from collections.abc import Mapping

# Control codes, line separators, overrides of the writing direction, and lone surrogates.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object, limit: int | None = None) -> str:
    """One line of at most `limit` characters, with control characters spelled out."""
    text = UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], _plain(value))
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def markup(value: object, limit: int | None = None) -> str:
    """The same, safe inside HTML and SVG."""
    return html.escape(printable(value, limit))


def json_text(value: object, *, ascii_only: bool = False) -> str:
    text = json.dumps(value, ensure_ascii=ascii_only, default=str)
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def item_fields(item: object) -> dict[str, object]:
    """An item of any kind as role → value."""
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, tuple) and len(item) == 2:
        return {"premise": item[0], "hypothesis": item[1]}
    return {"text": item}


def _plain(value: object) -> str:
    if isinstance(value, list | tuple):
        return " | ".join(map(str, value)) or "(none)"
    return str(value)
