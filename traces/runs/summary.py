"""A run's tree as the API shows it: one row, or every span."""

from collections.abc import Sequence
from typing import Any, cast

from msgspec.structs import asdict

from traces.runs.findings import findings_of, first_of_each_kind
from traces.runs.records import Attempt, SpanRecord
from traces.runs.tree import Node
from traces.runs.usage import usage_json
from traces.shapes import AiRun
from traces.times import elapsed_ms, iso

MAX_FINDINGS_OF_A_KIND = 10

_NOT_DISPATCHED = ("requested", "denied", "cancelled")
_PRIVATE_ATTRIBUTES = ("askedAt",)
_OWNER_FIELDS = {
    "requestId": "request_id",
    "clientRequestId": "client_request_id",
    "recordId": "record_id",
    "sessionId": "session_id",
    "route": "route",
}


def run_row(root: Node) -> dict[str, Any]:
    spans, calls = [node.span for node in root.walk()], root.calls()
    decisions = [decision.get("type") for span in spans for decision in _compactions(span)]
    cached = [
        call.usage.cached_tokens for call in calls if call.usage and call.usage.cached_tokens is not None
    ]
    findings = [finding | {"spanId": span.span_id} for span in spans for finding in findings_of(span)]
    return {
        **_header(root, spans),
        "name": root.span.name,
        "status": root.span.status,
        "costPartial": root.cost_partial,
        "models": list(dict.fromkeys(filter(None, map(model_name, calls)))),
        "calls": len(calls),
        "toolCalls": sum(map(_is_dispatched, spans)),
        "retries": sum(len(span.attempts) - 1 for span in spans if span.attempts),
        **({"cacheHits": sum(tokens > 0 for tokens in cached)} if cached else {}),
        "incomplete": root.span.status == "incomplete",
        "truncatedTrips": sum(call.is_truncated for call in calls),
        "compactions": decisions.count("applied"),
        "skippedCompactions": decisions.count("skipped"),
        "providerCompactions": sum(_count(call.attributes.get("providerCompactions")) for call in calls),
        "findings": first_of_each_kind(findings, MAX_FINDINGS_OF_A_KIND),
        **({"collected": True} if root.span.collected else {}),
    }


def run_detail(root: Node) -> AiRun:
    header = _header(root, [node.span for node in root.walk()])
    return cast(AiRun, {**header, "costPartial": root.cost_partial, "root": _with_children(root, None)})


def model_name(call: SpanRecord) -> str | None:
    return f"{call.provider}/{call.model}" if call.provider and call.model else call.model


def _header(root: Node, spans: Sequence[SpanRecord]) -> dict[str, Any]:
    header: dict[str, Any] = {"traceId": root.span.trace_id}
    for name, field in _OWNER_FIELDS.items():
        # The app may name the request after its first spans are stored.
        order = sorted(spans, key=lambda span: -span.ended_at) if name == "clientRequestId" else spans
        for span in order:
            if value := getattr(span, field):
                header[name] = value
                break
    return header | _times(root.span) | usage_json(root.usage)


def _times(step: SpanRecord | Attempt) -> dict[str, Any]:
    return {
        "startedAt": iso(step.started_at),
        "endedAt": iso(step.ended_at),
        "duration": elapsed_ms(step.started_at, step.ended_at),
    }


def _with_children(node: Node, parent_id: str | None) -> dict[str, Any]:
    children = [_with_children(child, node.span.span_id) for child in node.children]
    return span_json(node, parent_id) | {"children": children}


def span_json(node: Node, parent_id: str | None = None) -> dict[str, Any]:
    """One span, without its children."""
    span = node.span
    optional = {
        "parentSpanId": parent_id,
        "model": span.model,
        "provider": span.provider,
        "error": span.error and asdict(span.error),
        "attempts": [_attempt_json(index, attempt) for index, attempt in enumerate(span.attempts)],
        "findings": findings_of(span),
        "costPartial": node.cost_partial,
    }
    return {
        "spanId": span.span_id,
        "traceId": span.trace_id,
        "name": span.name,
        "type": span.type,
        "status": span.status,
        **_times(span),
        **(usage_json(node.usage) if node.usage else {}),
        **{name: value for name, value in optional.items() if value},
        "attributes": {
            key: value for key, value in span.attributes.items() if key not in _PRIVATE_ATTRIBUTES
        },
    }


def _attempt_json(index: int, attempt: Attempt) -> dict[str, Any]:
    optional = {"httpStatus": attempt.http_status, "error": attempt.error and asdict(attempt.error)}
    known = {name: value for name, value in optional.items() if value}
    return {"index": index, **_times(attempt), "status": attempt.status, **known}


def _is_dispatched(span: SpanRecord) -> bool:
    refused = span.attributes.get("consent") in _NOT_DISPATCHED
    return span.type == "tool" and not (refused or span.attributes.get("undispatched"))


def _compactions(span: SpanRecord) -> list[dict[str, Any]]:
    given = span.attributes.get("compactions")
    return [decision for decision in given if isinstance(decision, dict)] if isinstance(given, list) else []


def _count(value: object) -> int:
    return value if isinstance(value, int) else 0
