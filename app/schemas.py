"""Requests and responses. docs/api.md describes them."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation
from pydantic_core import PydanticCustomError

from model.jobs import Decoder, Reason, Status

MAX_BODY_BYTES = 1_000_000
MAX_CHARACTERS = 20_000
MAX_WORK = 2_000  # sentences times grades in one request
MAX_ITEMS = 64
_SURROGATE = re.compile("[\ud800-\udfff]")


def _unicode(value: Any) -> Any:
    if isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        raise PydanticCustomError("invalid_unicode", "holds a lone surrogate, which is not a character")
    return value


def _text(value: str) -> str:
    if not value.strip():
        raise PydanticCustomError("blank_text", "is blank")
    if len(value) > MAX_CHARACTERS:
        message = "text has {length} characters; the limit is {limit}"
        raise PydanticCustomError("text_too_long", message, {"length": len(value), "limit": MAX_CHARACTERS})
    return value


String = Annotated[str, BeforeValidator(_unicode)]
Text = Annotated[String, AfterValidator(_text)]
Grade = Annotated[float, Field(allow_inf_nan=False, strict=True)]
Seed = Annotated[int, Field(ge=-(2**63), lt=2**64, strict=True)]
Timeout = Annotated[int, Field(ge=1, le=3_600_000, strict=True)]
_EXAMPLE: dict[str, Any] = {"text": "The waiter at Luigi's was rude.", "attribute": "sentiment"}


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    attribute: String
    timeout_ms: Timeout | None = None


class TextRequest(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    text: Text


class RewriteOptions(TextRequest):
    keep: list[String] = Field(default=[], max_length=100, description="Strings that must survive.")
    mode: Literal["opinion", "tone"] = "opinion"
    on_miss: Literal["nearest", "error"] = "nearest"
    seed: Seed | None = None
    candidates: int = Field(default=10, ge=1, le=32, strict=True)
    min_similarity: float | None = Field(default=None, ge=-1, le=1, strict=True, allow_inf_nan=False)
    decoder: Decoder = "editor"
    explain: bool = False


class RewriteRequest(RewriteOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE | {"grade": 2}]})

    grade: Grade


class BatchRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        json_schema_extra={"examples": [{"items": [_EXAMPLE | {"grade": 2}, _EXAMPLE | {"grade": -4}]}]},
    )

    items: list[SkipValidation[RewriteRequest]] = Field(max_length=MAX_ITEMS)  # checked singly, to fail singly
    timeout_ms: Timeout | None = None


class VariantsRequest(RewriteOptions):
    grades: list[Grade] | None = Field(default=None, min_length=1, max_length=100)


class GenerateRequest(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"attribute": "sentiment", "grade": 3, "count": 2}]})

    grade: Grade
    count: int = Field(default=1, ge=1, le=100, strict=True)
    seed: Seed | None = None
    decoder: Decoder = "editor"


class ExplainedCandidate(BaseModel):
    text: str
    grade: float | None
    similarity: float | None
    log_prob: float
    chosen: bool
    rejected: str | None


class ExplainedSentence(BaseModel):
    source: str
    text: str
    source_grade: float
    achieved_grade: float
    status: Status
    candidates: list[ExplainedCandidate]


class Result(BaseModel):
    text: str
    attribute: str
    grade: float
    source_grade: float
    achieved_grade: float
    similarity: float
    status: Status
    reason: Reason | None = Field(default=None, exclude_if=lambda value: value is None)
    model: str
    cached: bool = False
    sentences: list[ExplainedSentence] | None = Field(default=None, exclude_if=lambda value: value is None)


class Variants(BaseModel):
    variants: list[Result]


class Problem(BaseModel):
    code: str
    message: str
    field: str | None


class Envelope(BaseModel):
    error: Problem


class Batch(BaseModel):
    results: list[Result | Envelope]


class GeneratedSentence(BaseModel):
    text: str
    achieved_grade: float
    status: Status


class Generated(BaseModel):
    sentences: list[GeneratedSentence]
    model: str


class ScoredSentence(BaseModel):
    text: str
    grade: float


class Scored(BaseModel):
    grade: float
    sentences: list[ScoredSentence]
    model: str


class Encoded(BaseModel):
    z_s: list[float]
    z_f: list[float]
    z_a: float
    model: str


class AttributeInfo(BaseModel):
    name: str
    min_grade: int
    max_grade: int
    model: str
    low: str
    middle: str
    high: str
    ceiling: bool


class Attributes(BaseModel):
    attributes: list[AttributeInfo]
