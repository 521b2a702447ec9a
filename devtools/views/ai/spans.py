"""A run's span tree as waterfall rows."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import pairwise
from os.path import basename
from typing import Any

from devtools.views.filters import cost, duration, tokens
from devtools.views.links import href
from devtools.views.marks import STATUS_TONES
from devtools.views.waterfall import Axis, Bar, Row
from traces.runs.summary import span_json
from traces.runs.tree import Node
from traces.times import elapsed_ms, iso

Span = Mapping[str, Any]

KINDS = ("agent", "workflow", "model", "tool")
MARKS = {
    "inferred": ("inferred", "muted"),
    "implicit": ("inferred", "muted"),
    "reported": ("reported", "muted"),
    "reportedBy": ("reported", "muted"),
    "sameCallAs": ("counted elsewhere", "muted"),
    "providerCompactions": ("compacted by provider", "info"),
    "pending": ("pending", "info"),
    "unreadable": ("unreadable body", "warn"),
    "usagePartial": ("partial usage", "muted"),
    "costOmits": ("fees left out", "muted"),
    "costAssumes": ("rates assumed", "muted"),
    "undispatched": ("not run here", "muted"),
    "nestedDeeper": ("nested deeper", "muted"),
}
CACHE_TOKENS = {"cachedTokens": "cache read", "cacheWriteTokens": "cache write"}
CONSENT_TONES = {"requested": "info", "approved": "ok"}


def _walk(root: Node) -> Iterator[tuple[Node, int]]:
    stack = [(root, 0)]
    while stack:
        node, depth = stack.pop()
        yield node, depth
        if node.children:
            stack += [(child, depth + 1) for child in reversed(node.children)]


def row_id(span_id: str) -> str:
    return f"span-{span_id}"


def ms_between(start: str, end: str) -> float:
    return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() * 1000


class SpanChart:
    """Lays a run's spans out on one axis, which stretches to hold children that outlive their parent."""

    def __init__(self, root: Node) -> None:
        self.trace_id, self.is_collected = root.span.trace_id, root.span.collected
        self.nodes = list(_walk(root))  # each with its depth, parents first
        times = [at for node, _ in self.nodes for at in (node.span.started_at, node.span.ended_at)]
        started_at = min(times[::2])
        self.start, self.axis = iso(started_at), Axis(elapsed_ms(started_at, max(times)))

    def rows(self, start: int, count: int) -> list[tuple[Row, Span]]:
        spans = [(span_json(node), depth) for node, depth in self.nodes[start : start + count]]
        return [(self.row(span, depth), span) for span, depth in spans]

    def _offset(self, timed: Span) -> float:
        return ms_between(self.start, timed["startedAt"])

    def row(self, span: Span, depth: int) -> Row:
        kind = span["type"] if span["type"] in KINDS else "span"
        has_content = kind == "model" and "reportedBy" not in span["attributes"]
        return Row(
            id=row_id(span["spanId"]),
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
            link=href("calls", span["spanId"]) if has_content else "",
            link_label="Open call",
        )

    def _bars(self, span: Span, kind: str) -> Iterator[Bar]:
        attempts = _retried_attempts(span)
        for attempt, wait_ms in zip(attempts, waits_ms(attempts), strict=False):
            offset_ms = self._offset(attempt)
            yield self.axis.bar(
                offset_ms + attempt["duration"], wait_ms, "wait", f"waited {duration(wait_ms)}"
            )
            yield self.axis.bar(offset_ms, attempt["duration"], "failed", outcome(attempt))
        last = attempts[-1] if attempts else span
        colour = kind if span["status"] == "completed" else span["status"]
        yield (whole := self.axis.bar(self._offset(last), last["duration"], colour))
        first_token_ms = span["attributes"].get("timeToFirstToken")
        if isinstance(first_token_ms, int | float):
            title = f"first token after {duration(first_token_ms)}"
            silence = self.axis.bar(self._offset(last), first_token_ms, "latency", title)
            if silence.width < whole.width:
                yield silence


def _retried_attempts(span: Span) -> list[Span]:
    attempts = span.get("attempts", [])
    return attempts if len(attempts) > 1 else []


def outcome(attempt: Span) -> str:
    return str(attempt.get("httpStatus") or attempt.get("error", {}).get("type") or attempt["status"])


def waits_ms(attempts: list[Span]) -> list[float]:
    """The pause after each attempt but the last."""
    return [max(ms_between(first["endedAt"], second["startedAt"]), 0) for first, second in pairwise(attempts)]


def _retry_story(span: Span) -> str:
    """Such as "429, waited 1.0 s, then 200"."""
    attempts = _retried_attempts(span)
    retries = zip(waits_ms(attempts), attempts[1:], strict=True)
    steps = [f"waited {duration(wait_ms)}, then {outcome(attempt)}" for wait_ms, attempt in retries]
    return ", ".join([*map(outcome, attempts[:1]), *steps])


def _figures(span: Span) -> str:
    usage, attributes = span.get("usage", {}), span["attributes"]
    parts = [span.get("model")]
    if usage or span["type"] == "model":
        parts += [f"{tokens(usage.get('input'))} in{_cached(usage)}", f"{tokens(usage.get('output'))} out"]
    if usage:
        parts.append(cost(span) + (" (partial)" if "cost" in span and span.get("costPartial") else ""))
    parts += [attributes.get("origin"), basename(str(attributes.get("callSite", "")))]
    return " · ".join(str(part) for part in parts if part)


def _cached(usage: Span) -> str:
    parts = [f"{tokens(usage[key])} {label}" for key, label in CACHE_TOKENS.items() if usage.get(key)]
    return f" ({'incl.' if usage['inputIncludesCache'] else 'plus'} {', '.join(parts)})" if parts else ""


def _error(span: Span) -> str:
    error = span.get("error")
    return ": ".join(filter(None, [error.get("type"), error.get("message")])) if error else ""


def _badges(span: Span) -> Iterator[tuple[str, str]]:
    attributes = span["attributes"]
    if attributes.get("truncated"):
        yield "cut off", "warn"
    elif span["status"] != "completed":
        yield span["status"], STATUS_TONES.get(span["status"], "muted")
    if attempts := _retried_attempts(span):
        yield f"{len(attempts)} attempts", "warn"
    yield from (badge for name, badge in MARKS.items() if attributes.get(name))
    if consent := attributes.get("consent"):
        yield str(consent), CONSENT_TONES.get(str(consent), "muted")
