"""YAML, in the same shapes as JSON.

Values are built from the parser's events, so that "no" and "007" stay text, a limit stops the
parser at once, and what YAML would cut from an unquoted text can be seen.
"""

import re
from collections.abc import Iterator

import yaml

from ufo_jax.files.grid import IsColumnName
from ufo_jax.files.json_records import document_table
from ufo_jax.files.limits import MAX_NESTING
from ufo_jax.files.lines import Lines
from ufo_jax.files.names import USUAL_NAMES, plain_name
from ufo_jax.files.nested import unique_keys
from ufo_jax.files.table import TOO_DEEP, Origin, Table, fault_in, shown

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = {"", "~", "null", "Null", "NULL", ".nan", ".NaN"}
_MAX_DEPTH = MAX_NESTING + 4  # A cell stands in a row, in a list, under a key or two.
_COMMENT = re.compile(r"[ \t]++#.*")
_SET_APART = re.compile(r"(\s{2,}|\t)#\s")
_LABEL_KEYS = {"label", "id", "version", *USUAL_NAMES["label"]} - {"answer"}


def read_yaml(lines: Lines, origin: Origin, is_name: IsColumnName, part: str) -> Table:
    if fault := fault_in((text := lines.whole()).splitlines()):
        raise origin.error(fault)
    try:
        values = [value for value in _documents(text, origin) if value is not None]
    except yaml.MarkedYAMLError as error:
        place = f"line {error.problem_mark.line + 1}" if error.problem_mark else ""
        message = f"not valid YAML ({error.problem}); mend it there, or put the text in quotes"
        raise origin.error(TOO_DEEP if "nesting depth" in message else message, place) from None
    except yaml.YAMLError as error:
        raise origin.error(f"not valid YAML ({' '.join(str(error).split())}); mend it") from None
    if not values:
        raise origin.error("the file is empty; give one with at least one row")
    return document_table(values, origin, is_name, part)


def _documents(text: str, origin: Origin) -> Iterator[object]:
    # Each open list or mapping, and its members so far. A mapping's keys and values alternate.
    stack: list[tuple[bool, list]] = [(False, [])]
    for event in yaml.parse(text, _PARSER):
        is_mapping, members = stack[-1]
        try:
            if isinstance(event, yaml.ScalarEvent):
                is_key = is_mapping and len(members) % 2 == 0
                _check_whole(event, text, members[-1] if is_mapping and not is_key else "")
                is_null = not (is_key or event.style) and event.value in _NULLS
                members.append(None if is_null else event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                stack.append((isinstance(event, yaml.MappingStartEvent), []))
                if len(stack) > _MAX_DEPTH + 1:
                    raise ValueError(TOO_DEEP)
            elif isinstance(event, yaml.CollectionEndEvent):
                stack.pop()
                pairs = zip(map(str, members[::2]), members[1::2], strict=False)
                stack[-1][1].append(unique_keys(list(pairs)) if is_mapping else members)
            elif isinstance(event, yaml.AliasEvent):  # It can make a small file a huge one.
                raise ValueError("it holds an alias (*name); write it out, or quote the text")
        except ValueError as error:
            raise origin.error(str(error), f"line {event.start_mark.line + 1}") from None
    yield from stack[0][1]


def _check_whole(event: yaml.ScalarEvent, text: str, key: object) -> None:
    """Unless quoted, " #77" is a comment to YAML, and a first !word or &word is a mark."""
    if event.style or event.end_mark is None:
        return
    lost = event.anchor and f"&{event.anchor}"
    if event.tag and event.tag.startswith("!"):
        lost = event.tag
    if comment := _COMMENT.match(text, event.end_mark.index):
        after_name = plain_name(str(key)) in _LABEL_KEYS and comment[0].startswith(" # ")
        if not (after_name or _SET_APART.match(comment[0])):
            lost = comment[0].strip()
    if lost:
        raise ValueError(
            f"YAML would drop {shown(lost)} from the text {shown(event.value)}; put the text in "
            "quotes (a comment may follow them)"
        )
