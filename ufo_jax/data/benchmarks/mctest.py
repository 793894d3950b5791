"""MCTest: stories, each with four questions of four options."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ufo_jax.data.benchmarks.published import RESTORE, PublishedRow, read_headless_table
from ufo_jax.data.benchmarks.split import Split, in_canonical_order
from ufo_jax.errors import InputError

_LETTERS = ("A", "B", "C", "D")
_QUESTIONS = [f"question {number}" for number in range(1, 5)]
_OPTIONS = {name: [f"{name}, option {letter}" for letter in _LETTERS] for name in _QUESTIONS}
_FIELDS = ["id", "properties", "story", *(f for q in _QUESTIONS for f in (q, *_OPTIONS[q]))]
_STORY_ID = re.compile(r"mc[0-9]+\.[a-z]+\.([0-9]{1,9})")
_SENTENCES_NEEDED = re.compile(r"^(one|multiple):\s*")
_ESCAPES = re.compile(r"\s*(?:\\(?:newline|tab)\s*)+")


def read_files(stories: Path, answers: Path, statements: Path | None) -> Split[dict[str, object]]:
    """One item for each question. Without `statements`, items have no such key."""
    story_rows = list(read_headless_table(stories, _FIELDS))
    _check_order(story_rows)
    answer_rows = _matching_rows(answers, _QUESTIONS, stories, len(story_rows))
    statement_rows: Sequence[PublishedRow | None] = [None] * len(story_rows)
    if statements:
        statement_rows = _matching_rows(statements, _FIELDS, stories, len(story_rows))
    rows = zip(story_rows, answer_rows, statement_rows, strict=True)
    return in_canonical_order(example for row in rows for example in _examples(*row))


def _check_order(stories: list[PublishedRow]) -> None:
    """Answers are tied to stories by line alone, so a moved story would take another's."""
    previous = -1
    for story in stories:
        name = story.text("id")
        match = _STORY_ID.fullmatch(name)
        if not match:
            raise story.error(f"the first cell is {name[:40]!r}, not an id such as mc500.dev.0")
        if int(match[1]) <= previous:
            raise story.error(f"story {name} is out of order, so its answers cannot be found")
        previous = int(match[1])


def _matching_rows(path: Path, fields: list[str], stories: Path, count: int) -> list[PublishedRow]:
    rows = list(read_headless_table(path, fields))
    if len(rows) != count:
        raise InputError(
            f"{path} has {len(rows)} rows and {stories} has {count}; "
            f"give each story one row in both, or {RESTORE}s"
        )
    return rows


def _examples(
    story: PublishedRow, answers: PublishedRow, statements: PublishedRow | None
) -> Iterator[tuple[dict[str, object], str]]:
    if statements and statements.text("id") != story.text("id"):
        raise statements.error(f"this is story {statements.text('id')}, not {story.text('id')}")
    context = _ESCAPES.sub(_white_space, story.text("story")).strip()
    for question in _QUESTIONS:
        letter = answers.text(question).upper()
        if letter not in _LETTERS:
            raise answers.error(f"the answer to {question} is {letter[:40]!r}, not A, B, C or D")
        options = [story.text(option) for option in _OPTIONS[question]]
        item: dict[str, object] = {
            "context": context,
            "question": _SENTENCES_NEEDED.sub("", story.text(question)),
            "options": options,
            "answer_index": _LETTERS.index(letter),
        }
        if statements:
            item["statements"] = [statements.text(option) for option in _OPTIONS[question]]
        yield item, options[_LETTERS.index(letter)]


def _white_space(escapes: re.Match[str]) -> str:
    return "\n" if "newline" in escapes.group() else " "
