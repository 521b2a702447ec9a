"""Finished spans, as they are stored. They never hold content."""

from typing import Any

from msgspec import Struct

from traces.formats.neutral import Error
from traces.masking import mask_message, mask_text
from traces.runs.usage import Usage
from traces.shapes import Status
from traces.snapshot import clip

MAX_ERROR_TEXT = 500
# Not a step of the run, but a decision that belongs to its parent: see `traces.runs.tree`.
COMPACTION_MARK = "warlock.compaction"

_LIMIT_REASONS = frozenset({"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"})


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

    @property
    def is_truncated(self) -> bool:
        reason = self.attributes.get("finishReason")
        return self.attributes.get("truncated") is True or str(reason).lower() in _LIMIT_REASONS


def safe_error(kind: str, message: str) -> Error:
    return Error(clip(mask_text(kind), 100), clip(mask_message(message[:20_000]), MAX_ERROR_TEXT))
