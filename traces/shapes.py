"""The JSON that Warlock gives and takes, as types."""

from typing import Any, Literal, NotRequired, TypedDict

Status = Literal["completed", "failed", "cancelled", "incomplete"]
Decision = Literal["requested", "approved", "denied", "cancelled"]


class AiCost(TypedDict, total=False):
    """USD. `cachedOutput` is the cost of cache writes."""

    input: float
    output: float
    cachedInput: float
    cachedOutput: float
    reasoning: float
    hostedTools: float


class AiUsage(TypedDict, total=False):
    input: int
    output: int
    total: int
    cachedTokens: int
    cacheWriteTokens: int
    reasoningTokens: int
    inputIncludesCache: bool
    cost: AiCost


class AiError(TypedDict):
    type: str
    message: str


class AiAttempt(TypedDict):
    index: int
    startedAt: str
    endedAt: str
    duration: float
    status: Status
    httpStatus: NotRequired[int]
    error: NotRequired[AiError]


class AiSpan(TypedDict):
    spanId: str
    parentSpanId: NotRequired[str]
    traceId: str
    name: str
    type: str
    status: Status
    startedAt: str
    endedAt: str
    duration: float
    usage: NotRequired[AiUsage]
    cost: NotRequired[float]
    costPartial: NotRequired[bool]
    model: NotRequired[str]
    provider: NotRequired[str]
    error: NotRequired[AiError]
    attempts: NotRequired[list[AiAttempt]]
    findings: NotRequired[list[dict[str, Any]]]
    attributes: NotRequired[dict[str, Any]]
    children: list["AiSpan"]


class AiRun(TypedDict):
    """A finished run with its spans: what `subscribe` gives and `collect` takes."""

    traceId: str
    requestId: NotRequired[str]
    clientRequestId: NotRequired[str]
    sessionId: NotRequired[str]
    startedAt: str
    endedAt: str
    duration: float
    usage: NotRequired[AiUsage]
    root: AiSpan


class AiEvent(TypedDict):
    """The data of the stream's `ai` event."""

    traceId: str
    requestId: NotRequired[str]


class RequestEvent(TypedDict):
    """The data of the stream's `request` event."""

    id: str


class StreamEvent(TypedDict):
    """One server-sent event, with its data decoded."""

    id: str
    event: Literal["ai", "request", "clear"]
    data: AiEvent | RequestEvent | dict[str, Any]
