"""What the running code belongs to: a request or job, and a span."""

import functools
import itertools
import random
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from traces.forks import on_fork

if TYPE_CHECKING:
    from traces.capture.exchange import Exchange
    from traces.capture.model_calls import ModelCall
    from traces.spans import Span


@functools.cache
def _sources() -> tuple[Iterator[int], random.Random]:
    """Seeded by the system once in each process. Asking it for every id would give up the GIL each time."""
    generator = random.Random()
    return itertools.count(generator.getrandbits(63)), generator


on_fork(after_in_child=_sources.cache_clear)


def new_id(size: int = 8) -> str:
    """An id of 4, 8 or 16 bytes, which neither the app's `random.seed` nor a fork can repeat. It is no secret.

    Up to eight bytes count up from a random start, so that a batch adds to few pages of each index. The rest are
    random, since OpenTelemetry's samplers go by the end of a trace id.
    """
    counter, generator = _sources()
    return (next(counter).to_bytes(8) + generator.randbytes(max(size - 8, 0)))[-size:].hex()


class Scope:
    """One HTTP request or background job."""

    __slots__ = ("client_request_id", "record_id", "request_id")

    def __init__(self, record_id: str, request_id: str | None, client_request_id: str | None = None) -> None:
        self.record_id = record_id
        # The record's own id for a request. For a job, that of the request that queued it, if any.
        self.request_id = request_id
        self.client_request_id = client_request_id

    def route(self) -> str | None:
        """The URL pattern of a request, if it is known yet. Called on the writer's thread."""
        return None

    def note_http(self, exchange: "Exchange") -> None:
        """Called as each outgoing HTTP request starts, for a subclass that keeps a timeline."""


current_scope: ContextVar[Scope | None] = ContextVar("warlock_scope", default=None)
current_span: "ContextVar[Span | None]" = ContextVar("warlock_span", default=None)
# The span id of the newest model call that this thread or task made.
last_call_id: ContextVar[str | None] = ContextVar("warlock_last_call", default=None)
# The model call that a framework last announced here. It counts only while it `is_sending`.
framework_call: "ContextVar[ModelCall | None]" = ContextVar("warlock_framework_call", default=None)


def current_request_id() -> str | None:
    """The id of the HTTP request being served, or None outside one."""
    scope = current_scope.get()
    return scope.request_id if scope else None


def sending_call() -> "ModelCall | None":
    """The framework's model call that an HTTP request made now would belong to."""
    call = framework_call.get()
    return call if call is not None and call.is_sending else None


def active_span() -> "Span | None":
    """The innermost span. One that an abandoned generator left behind in an earlier request is not it."""
    span = current_span.get()
    if (call := sending_call()) and span is call.begun_in:
        span = call.parent
    while span is not None and span.ended_at is not None and not span.is_kept:
        span = span.parent
    return span if span is not None and span.scope is current_scope.get() else None
