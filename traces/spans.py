"""Spans while they are open, on the host's side. `run`, `tool` and the framework adapters make them."""

import time
from collections.abc import Mapping
from typing import Any

from traces.callsite import CallSite, call_site
from traces.context import current_scope, last_call_id, new_id
from traces.forks import on_fork
from traces.safety import guarded, hint
from traces.shapes import Status
from traces.snapshot import describe, is_opaque, snapshot, status_of, text_of
from traces.store.writer import writer

# The open spans of this process, by id.
open_spans: dict[str, "Span"] = {}
on_fork(after_in_child=open_spans.clear)


class Span:
    """A step of a run. It starts when made, and is recorded by the first `end`.

    An `optional` one is recorded only if it comes to hold a call, or a span that is recorded.
    """

    def __init__(
        self,
        name: str,
        type: str,
        parent: "Span | None",
        *,
        session_id: object = None,
        request_id: object = None,
        attributes: Mapping[str, Any] | None = None,
        optional: bool = False,
    ) -> None:
        self.span_id = new_id()
        self.name = text_of(name) or ""
        self.type = text_of(type) or "agent"
        self.parent = parent
        self.scope = current_scope.get()
        self.trace_id: str = parent.trace_id if parent else new_id(16)
        self.session_id: str | None = _id("session_id", session_id) or (parent.session_id if parent else None)
        self.request_id: str | None = (
            parent.request_id
            if parent
            else (self.scope and self.scope.request_id) or _id("request_id", request_id)
        )
        self.call_site: CallSite | None = call_site() or (parent.call_site if parent else None)
        self.attributes: dict[str, Any] = snapshot(dict(attributes)) if attributes else {}
        self.after_call_id = last_call_id.get()
        self.calls = 0  # model calls begun directly in it
        self.rounds = 0  # of a tool loop that only a framework sees
        self.is_kept = False
        if not optional:
            self._keep()
        self.status: Status = "completed"
        self.error: tuple[str, str] | None = None
        self.started_at = time.time()
        self.ended_at: float | None = None
        open_spans[self.span_id] = self
        writer.wake()

    def holds(self, span: "Span | None") -> bool:
        """Whether `span` is this one or began inside it."""
        while span is not None and span is not self:
            span = span.parent
        return span is not None

    @guarded
    def end(self, error: BaseException | None = None, status: Status | None = None) -> None:
        if open_spans.pop(self.span_id, None) is None:
            return
        self.ended_at = time.time()
        self.status = status or status_of(error)
        if error is not None and self.status in ("failed", "incomplete"):
            self.error = describe(error)
        if self.calls:
            self._keep()
        if self.is_kept:
            writer.submit(self)

    def _keep(self) -> None:
        span: Span | None = self
        while span is not None and not span.is_kept:
            span.is_kept, span = True, span.parent


def _id(name: str, value: object) -> str | None:
    """Every object of a type would get the same text, and so merge records that have nothing in common."""
    if is_opaque(value):
        hint(f"Warlock ignored a {name} of type {type(value).__name__}. Give a string, a number or a UUID.")
        return None
    return text_of(value)


def _end_all() -> None:
    for span in reversed(list(open_spans.values())):
        span.end(status="cancelled")


writer.before_exit.append(_end_all)
