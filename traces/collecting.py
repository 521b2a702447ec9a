"""`traces.collect`: takes a run that other code has traced."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from traces import conf
from traces.context import Scope, current_scope
from traces.safety import guarded
from traces.shapes import AiRun
from traces.snapshot import snapshot
from traces.store.writer import writer

MAX_SPANS = 100_000

_RUN_KEYS = ("traceId", "requestId", "sessionId", "startedAt", "endedAt", "duration", "usage")
_SPAN_KEYS = (
    *("spanId", "name", "type", "status", "startedAt", "endedAt", "duration"),
    *("usage", "model", "provider", "error", "attempts", "attributes"),
)

# Each span's known keys, after the position of its parent.
Flat = list[tuple[int | None, dict[str, Any]]]


class Collected(NamedTuple):
    run: dict[str, Any]
    spans: Flat
    scope: Scope | None


@guarded
def collect(trace: AiRun | Mapping[str, Any]) -> None:
    """Record a finished run. A later one with the same `traceId` replaces it."""
    if conf.capturing():
        run = _pick(trace, _RUN_KEYS)
        spans = _flatten(trace.get("root")) if run else []
        writer.submit(Collected(run, spans, current_scope.get()), 1000 * len(spans))


def _pick(source: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(source, Mapping):
        return {}
    return {key: snapshot(value) for key in keys if (value := source.get(key)) is not None}


def _flatten(root: Any) -> Flat:
    spans: Flat = []
    waiting: list[tuple[int | None, Any]] = [(None, root)]
    while waiting and len(spans) <= MAX_SPANS:
        parent, span = waiting.pop()
        if isinstance(span, Mapping):
            children = span.get("children")
            if isinstance(children, list | tuple):
                waiting += [
                    (len(spans), child) for child in reversed(children[: MAX_SPANS + 1 - len(waiting)])
                ]
            spans.append((parent, _pick(span, _SPAN_KEYS)))
    return spans
