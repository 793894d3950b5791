"""The apostrophe that stops a spreadsheet from running a cell as a formula: on, and off again."""

import re

# Some spreadsheets swallow a first apostrophe, so a text's own is guarded too. ''Quotes'' are not.
_AT_RISK = re.compile(r"'*+(\s*[=+\-@＝＋－＠]|[\t\r])|'++(?!.*'')", re.DOTALL)
_HARMLESS = re.compile(r"-|[+-]?([0-9]*+[.,])?[0-9]++([eE][+-]?[0-9]+)?")


def guarded(text: str) -> str:
    return f"'{text}" if _AT_RISK.match(text) and not _HARMLESS.fullmatch(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell
