"""A model call as a framework sees it. It is recorded only if no HTTP hook saw it too."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from traces.callsite import call_site
from traces.capture.patching import Marks
from traces.capture.structure import site_within
from traces.context import current_scope, current_span, framework_call, last_call_id, new_id, sending_call
from traces.shapes import Status
from traces.snapshot import describe, snapshot, status_of
from traces.spans import Span
from traces.store.writer import writer


@dataclass
class Reply:
    """What a framework says of an answer. Its input count includes the cache."""

    model: str | None = None
    provider: str | None = None
    url: str | None = None
    id: str | None = None
    finish_reason: str | None = None
    tools: list[str] = field(default_factory=list)
    hosted_tools: list[str] = field(default_factory=list)  # that the provider ran, and may charge for
    counts: dict[str, int | None] = field(default_factory=dict)  # by the field names of `Tokens`
    billable: dict[str, int | None] = field(default_factory=dict)  # by the keys of `Tokens.billable`
    service_tier: str | None = None
    # The answer in Anthropic's own format, whole or as the chunks of a stream, in place of the figures above.
    anthropic: dict[str, Any] | list[bytes] | None = None


class ModelCall:
    """While it is the context's `framework_call` and `is_sending`, an HTTP model call is taken to be this one."""

    def __init__(
        self, framework: str, parent: Span | None, model: object = None, provider: object = None
    ) -> None:
        self.framework, self.parent = framework, parent
        self.model, self.provider = snapshot(model), snapshot(provider)
        self.span_id = new_id()
        self.scope = current_scope.get()
        self.begun_in = current_span.get()
        self.call_site = site_within(parent)
        self.is_sending = True
        self.is_accounted_for = False  # by the wire, by a model that it wraps, or by a cache
        self.round = 1
        self.reply = Reply()
        self.status: Status = "completed"
        self.error: tuple[str, str] | None = None
        self.started_at = time.time()
        self.first_token_at: float | None = None
        self.ended_at: float | None = None
        if outer := sending_call():
            outer.is_accounted_for = True
            self.call_site = call_site() or outer.call_site

    @property
    def marks(self) -> Marks:
        return {framework_call: self}

    def seen_on_wire(self, span_id: str) -> None:
        self.span_id, self.is_accounted_for = span_id, True

    def end(self, read: Callable[[], Reply] | None, error: BaseException | None = None) -> None:
        """`read` is called only if the framework's word is all there is."""
        self.is_sending = False
        if self.is_accounted_for:
            return
        self.is_accounted_for = True
        self.ended_at = self.ended_at or time.time()
        self.status = status_of(error)
        self.error = describe(error) if error and self.status == "failed" else None
        self.reply = read() if read else self.reply
        last_call_id.set(self.span_id)
        if self.parent:
            self.parent.calls += 1
            self.round = _next_round(self.parent, asks_for_tools=bool(self.reply.tools))
        writer.submit(self)


def _next_round(span: Span, *, asks_for_tools: bool) -> int:
    while span.type != "agent" and span.parent is not None:
        span = span.parent
    round = span.rounds + 1
    span.rounds = round if asks_for_tools else 0
    return round


def counted(**counts: int | None) -> dict[str, int | None]:
    """For a framework that writes 0 where the provider reported nothing."""
    return {name: count for name, count in counts.items() if count}
