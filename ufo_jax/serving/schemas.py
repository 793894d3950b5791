"""The replies, as the OpenAPI page describes them."""

from pydantic import BaseModel, Field

Label = str | bool | int | float


class Row(BaseModel):
    row: int = Field(description="The item's place in the request, from 1")


class Labelled(BaseModel):
    label: Label | list[Label] | None = Field(description="null below the least confidence")
    confidence: float = Field(description="The probability that the answer is right")
    scores: dict[str, float] = Field(description="Each answer's probability")
    truncated: bool = Field(description="Whether some text went unread")
    expected_value: float | None = Field(None, description="Only for ordered labels")
    familiarity: float | None = Field(None, description="Only if the rule has `other`")
    parent_scores: dict[str, float] | None = Field(None, description="Only in a hierarchy")


class Answer(Labelled, Row):
    """An item's record, where the answer is a label."""


class Span(BaseModel):
    start: int = Field(description="In code points, from 0")
    end: int = Field(description="Just past the span")
    label: Label
    text: str
    confidence: float


class Found(BaseModel):
    spans: list[Span]
    truncated: bool


class Spans(Found, Row):
    """An item's record in extraction."""


class Value(BaseModel):
    text: str
    start: int = Field(description="In code points, from 0")
    end: int = Field(description="Just past the value")
    confidence: float
    value: str | float | None = Field(None, description="Only for a date (ISO 8601) or an amount")


class Filled(BaseModel):
    fields: dict[str, Value | None]
    truncated: bool


class Fields(Filled, Row):
    """An item's record, where each field has one value or none."""


class Answers(Row):
    """An item's record, where there are several questions."""

    answers: dict[str, Labelled | Found | Filled]


class Question(BaseModel):
    task: str
    labels: list[Label]


class ModelDescription(BaseModel):
    name: str
    task: str
    labels: list[Label] | None = Field(description="null if each item brings its own")
    other: Label | None
    shares: dict[str, float] | None
    thresholds: dict[str, float] | None
    min_confidence: float
    questions: dict[str, Question] | None = Field(None, description="Only if there are several")


class Refusal(BaseModel):
    detail: str = Field(description="The cause")
