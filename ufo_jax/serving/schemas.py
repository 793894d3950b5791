"""The replies, as the OpenAPI page describes them."""

from pydantic import BaseModel, Field

Label = str | bool | int | float


class Answer(BaseModel):
    """An item's record, in every task but extraction."""

    row: int = Field(description="The item's place in the request, from 1")
    label: Label | list[Label] | None = Field(description="null below the least confidence")
    confidence: float = Field(description="The probability that the answer is right")
    scores: dict[str, float] = Field(description="Each answer's probability")
    truncated: bool = Field(description="Whether some text went unread")
    expected_value: float | None = Field(None, description="Only for ordered labels")
    familiarity: float | None = Field(None, description="Only if the rule has `other`")


class Span(BaseModel):
    start: int = Field(description="In code points, from 0")
    end: int = Field(description="Just past the span")
    label: Label
    text: str
    confidence: float


class Spans(BaseModel):
    """An item's record in extraction."""

    row: int
    spans: list[Span]
    truncated: bool


class ModelDescription(BaseModel):
    name: str
    task: str
    labels: list[Label] | None = Field(description="null if each item brings its own")
    other: Label | None
    shares: dict[str, float] | None
    thresholds: dict[str, float] | None
    min_confidence: float


class Refusal(BaseModel):
    detail: str = Field(description="The cause")
