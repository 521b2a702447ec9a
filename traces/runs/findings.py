"""What a span shows by itself to have gone wrong. `traces.findings` has those that take content to find."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from traces.runs.records import SpanRecord
from traces.times import elapsed_ms

# A kind, one sentence, and its figures. Never content.
Finding = dict[str, Any]

_LIMIT_REASONS = ("max_tokens", "max_output_tokens")  # "length" does not say which limit it was.
_CONTEXT_REASONS = ("model_context_window_exceeded", "model_length")


def findings_of(span: SpanRecord) -> list[Finding]:
    found = [*filter(None, (truncated(span), retried(span), failed_tool(span))), *span.findings]
    site = span.attributes.get("callSite")
    place = {"callSite": site, "reported": True} if span.is_foreign else {"callSite": site}
    return [finding | place for finding in found] if site else found


def first_of_each_kind(findings: Iterable[Finding], limit: int) -> list[Finding]:
    """The last that is kept of a kind says how many `more` there were."""
    kept: list[Finding] = []
    places: dict[str, list[int]] = defaultdict(list)
    for finding in findings:
        if len(alike := places[finding["kind"]]) < limit:
            alike.append(len(kept))
            kept.append(finding)
        else:
            last = kept[alike[-1]]
            kept[alike[-1]] = last | {"more": last.get("more", 0) + 1 + finding.get("more", 0)}
    return kept


def truncated(span: SpanRecord) -> Finding | None:
    if span.type != "model" or not span.is_truncated:
        return None
    allowed, used = span.attributes.get("maxTokens"), span.usage and span.usage.output
    reasoning = span.usage and span.usage.reasoning_tokens
    reason = str(span.attributes.get("finishReason")).lower()
    if reason in _CONTEXT_REASONS:
        limit, cause = "context-window", "the model's context window"
    elif isinstance(allowed, int) and (
        reason in _LIMIT_REASONS or not used or allowed - used <= max(allowed / 10, 8)
    ):
        limit, cause = "max-tokens", f"the request's limit of {allowed:,} output tokens"
    else:
        limit, cause = "provider", "the model's own output limit or its context window"
    spent = f", with {reasoning:,} tokens spent on reasoning" if reasoning else ""
    figures = {"maxTokens": allowed if isinstance(allowed, int) else None, "outputTokens": used}
    return {"kind": "truncated", "message": f"The answer was cut off at {cause}{spent}.", "limit": limit} | {
        name: value for name, value in figures.items() if value is not None
    }


def retried(span: SpanRecord) -> Finding | None:
    if len(span.attempts) < 2:
        return None
    *failed, last = span.attempts
    lost_ms = elapsed_ms(failed[0].started_at, last.started_at)
    causes = dict.fromkeys(
        attempt.error.type
        if attempt.error and (attempt.http_status or 0) < 400
        else str(attempt.http_status or "an error")
        for attempt in failed
    )
    times = "once" if len(failed) == 1 else f"{len(failed)} times"
    lost = f"{lost_ms / 1000:,.1f} s" if lost_ms >= 1000 else f"{lost_ms:.0f} ms"
    message = f"The call was retried {times} after {', '.join(causes)}, which cost {lost}."
    return {"kind": "retried", "message": message, "retries": len(failed), "timeLost": lost_ms}


def failed_tool(span: SpanRecord) -> Finding | None:
    if span.type != "tool" or span.status != "failed":
        return None
    how = (
        "returned an error"
        if span.attributes.get("inferred") or not span.error
        else f"raised {span.error.type}"
    )
    message = f"The tool {span.name} {how}."
    return {
        "kind": "tool-error",
        "message": message,
        "cause": "failed",
        "traceId": span.trace_id,
        "inTool": True,
    }
