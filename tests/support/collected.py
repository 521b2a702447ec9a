"""Runs in the shape that `traces.collect` takes, for tests that need records but no model call."""

import itertools
from datetime import UTC, datetime, timedelta

import traces

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
_numbers = itertools.count()


def times(offset_ms, duration_ms):
    started = START + timedelta(milliseconds=offset_ms)
    ended = started + timedelta(milliseconds=duration_ms)
    return {"startedAt": started.isoformat(), "endedAt": ended.isoformat(), "duration": duration_ms}


def span(name, *children, type="agent", at=0, took=1000, status="completed", **keys):
    fixed = {"spanId": f"s{next(_numbers)}", "name": name, "type": type, "status": status}
    return {**fixed, **times(at, took), "children": list(children), **keys}


def call(name="Answer", *, model="gpt-4o-mini", usage=None, **keys):
    usage = {"input": 1000, "output": 20, "inputIncludesCache": True} if usage is None else usage
    return span(name, type="model", provider="openai", model=model, usage=usage or None, **keys)


def collect(root, trace_id=None, **keys):
    """Record a run with this root span, and return its id."""
    trace_id = trace_id or f"t{next(_numbers)}"
    when = {key: root[key] for key in ("startedAt", "endedAt", "duration")}
    traces.collect({"traceId": trace_id, **when, "root": root, **keys})
    return trace_id


def eventful():
    """A run with a retry, an inferred tool, a cut-off answer and both kinds of compaction decision."""
    attempts = [
        {"index": 0, **times(0, 100), "status": "failed", "httpStatus": 429},
        {"index": 1, **times(1100, 400), "status": "completed", "httpStatus": 200},
    ]
    applied = {"type": "applied", "tripIndex": 1, "inputTokens": 18200, "counting": "provider"}
    skipped = {"type": "skipped", "tripIndex": 2, "inputTokens": 900, "counting": "estimate"}
    cached = {"input": 3000, "output": 50, "cachedTokens": 2048, "inputIncludesCache": True}
    return span(
        "Support agent",
        call("Round 1 → find_order", took=1500, attempts=attempts),
        span("find_order", type="tool", at=1500, took=100, attributes={"inferred": True}),
        call("Round 2", at=1600, took=400, usage=cached, status="incomplete", attributes={"truncated": True}),
        took=2000,
        attributes={"compactions": [{**applied, "reason": "over budget", "replaced": [1, 14]}, skipped]},
    )
