"""Finished spans, as they are stored. They never hold content."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from traces.formats.finishing import LIMITS
from traces.formats.neutral import Error
from traces.masking import mask_message, mask_text
from traces.runs.usage import Usage
from traces.shapes import Status
from traces.snapshot import clip

MAX_ERROR_TEXT = 500
# Not a step of the run, but a decision that belongs to its parent: see `traces.runs.tree`.
COMPACTION_MARK = "warlock.compaction"

TEXT_NOT_KEPT = "The message is not kept, since it may quote content."

# An answer with one of these statuses is about the key or the quota, and was given without reading the prompt.
_BEFORE_READING = (401, 429)


class Attempt(Struct, omit_defaults=True, rename="camel"):
    started_at: float
    ended_at: float
    status: Status
    http_status: int | None = None
    error: Error | None = None


class SpanRecord(Struct, omit_defaults=True, rename="camel"):
    trace_id: str
    span_id: str
    name: str
    type: str
    status: Status
    started_at: float
    ended_at: float
    parent_id: str | None = None
    # The root of its run, whose arrival finishes the run. A run may also have none: see `build_tree`.
    is_root: bool = False
    request_id: str | None = None
    client_request_id: str | None = None
    record_id: str | None = None
    session_id: str | None = None
    provider: str | None = None
    model: str | None = None
    usage: Usage | None = None
    error: Error | None = None
    attempts: list[Attempt] = []
    findings: list[dict[str, Any]] = []
    attributes: dict[str, Any] = {}
    route: str | None = None  # the URL pattern of its request
    collected: bool = False

    @property
    def is_foreign(self) -> bool:
        """Whether Warlock was only told of it, so that its call site is a claim."""
        return self.collected or bool(self.attributes.get("reported"))

    @property
    def is_truncated(self) -> bool:
        reason = self.attributes.get("finishReason")
        return self.attributes.get("truncated") is True or str(reason).lower() in LIMITS


decode_span = Decoder(SpanRecord).decode


def safe_error(kind: str, message: str) -> Error:
    return Error(clip(mask_text(kind), 100), clip(mask_message(message[:20_000]), MAX_ERROR_TEXT))


def without_error_text(span: SpanRecord) -> SpanRecord:
    """The span with only the types of its errors. The same object, if it has none."""
    if not (span.error or any(attempt.error for attempt in span.attempts)):
        return span
    attempts = [
        replace(attempt, error=_bare(attempt.error, attempt.http_status)) for attempt in span.attempts
    ]
    return replace(
        span, error=_bare(span.error, attempts[-1].http_status if attempts else None), attempts=attempts
    )


def _bare(error: Error | None, http_status: int | None) -> Error | None:
    if error is None or not error.message or http_status in _BEFORE_READING:
        return error
    return Error(error.type, TEXT_NOT_KEPT)
