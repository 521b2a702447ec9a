"""A run's span tree as waterfall rows."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import pairwise
from typing import Any

from devtools.views.filters import duration, money, tokens
from devtools.views.links import href
from devtools.views.tags import STATUS_TONES
from devtools.views.waterfall import Axis, Bar, Row

Span = Mapping[str, Any]

KINDS = ("agent", "workflow", "model", "tool")
CONSENT_TONES = {"requested": "info", "approved": "ok"}


def walk(root: Span) -> Iterator[tuple[Span, int]]:
    """Each span with its depth, parents first."""
    stack = [(root, 0)]
    while stack:
        span, depth = stack.pop()
        yield span, depth
        stack.extend((child, depth + 1) for child in reversed(span["children"]))


def ms_between(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() * 1000


class SpanChart:
    """Lays a run's spans out on one axis, which stretches to hold children that outlive their parent."""

    def __init__(self, run: Span) -> None:
        self.trace_id = run["traceId"]
        self.spans = list(walk(run["root"]))
        self.start = min((span["startedAt"] for span, _ in self.spans), key=datetime.fromisoformat)
        self.axis = Axis(max(self._offset(span) + span["duration"] for span, _ in self.spans))

    def rows(self) -> list[tuple[Row, Span]]:
        return [(self._row(span, depth), span) for span, depth in self.spans]

    def _offset(self, timed: Span) -> float:
        return ms_between(self.start, timed["startedAt"])

    def _row(self, span: Span, depth: int) -> Row:
        kind = span["type"] if span["type"] in KINDS else "span"
        return Row(
            id=f"span-{span['spanId']}",
            name=span["name"],
            kind=kind,
            offset_ms=self._offset(span),
            duration_ms=span["duration"],
            bars=list(self._bars(span, kind)),
            depth=depth,
            status=span["status"],
            note="\n".join(filter(None, [_figures(span), _retry_story(span), _error(span)])),
            badges=list(_badges(span)),
            details_url=href("ai/span", run=self.trace_id, span=span["spanId"]),
            link=href("calls", span["spanId"]) if kind == "model" else "",
            link_label="Open call",
        )

    def _bars(self, span: Span, kind: str) -> Iterator[Bar]:
        attempts = _retried_attempts(span)
        for attempt, following in pairwise(attempts):
            wait_ms = ms_between(attempt["endedAt"], following["startedAt"])
            waited = f"waited {duration(wait_ms)}"
            yield self.axis.bar(self._offset(attempt) + attempt["duration"], wait_ms, "wait", waited)
            yield self.axis.bar(self._offset(attempt), attempt["duration"], "failed", _outcome(attempt))
        last = attempts[-1] if attempts else span
        outcome = kind if span["status"] == "completed" else span["status"]
        yield self.axis.bar(self._offset(last), last["duration"], outcome)


def _retried_attempts(span: Span) -> list[Span]:
    attempts = span.get("attempts", [])
    return attempts if len(attempts) > 1 else []


def _outcome(attempt: Span) -> str:
    return str(attempt.get("httpStatus") or attempt.get("error", {}).get("type") or attempt["status"])


def _retry_story(span: Span) -> str:
    """Such as "429, waited 1.0 s, then 200"."""
    attempts = _retried_attempts(span)
    retries = [
        f"waited {duration(max(ms_between(attempt['endedAt'], following['startedAt']), 0))}, "
        f"then {_outcome(following)}"
        for attempt, following in pairwise(attempts)
    ]
    return ", ".join([*map(_outcome, attempts[:1]), *retries])


def _figures(span: Span) -> str:
    usage, attributes = span.get("usage", {}), span["attributes"]
    parts = [span.get("model")]
    if "input" in usage or "output" in usage or span["type"] == "model":
        parts.append(f"{tokens(usage.get('input'))} in · {tokens(usage.get('output'))} out")
    if usage.get("cachedTokens"):
        parts.append(f"{tokens(usage['cachedTokens'])} cached")
    if span["type"] == "model" and usage:
        parts.append(money(total_cost(usage)))
    if span["type"] == "tool":
        parts.append(attributes.get("origin"))
    return " · ".join(str(part) for part in parts if part)


def total_cost(usage: Span) -> float | None:
    return sum(usage["cost"].values()) if usage.get("cost") else None


def _error(span: Span) -> str:
    error = span.get("error")
    return ": ".join(filter(None, [error.get("type"), error.get("message")])) if error else ""


def _badges(span: Span) -> Iterator[tuple[str, str]]:
    attributes = span["attributes"]
    if span["status"] != "completed":
        yield span["status"], STATUS_TONES.get(span["status"], "muted")
    if attempts := _retried_attempts(span):
        yield f"{len(attempts)} attempts", "warn"
    if attributes.get("inferred"):
        yield "inferred", "muted"
    if consent := attributes.get("consent"):
        yield str(consent), CONSENT_TONES.get(str(consent), "muted")
