"""One HTTP attempt, copied on the host's thread and read on the writer's."""

import time
from collections.abc import Callable, Iterable
from typing import Literal

from traces import conf
from traces.callsite import locate
from traces.capture import retries, unfinished
from traces.capture.awaiting import awaiting_site
from traces.context import active_span, current_scope, last_call_id, new_id, sending_call
from traces.formats.endpoints import Endpoint, match
from traces.safety import guarded
from traces.shapes import Status
from traces.snapshot import describe, status_of
from traces.store.writer import writer

MAX_RESPONSE_BYTES = 64 * 1024 * 1024

Headers = Iterable[tuple[str | bytes, str | bytes]]
ReadRequest = Callable[[], tuple[Headers, bytes]]
# How the response ended: read to its end, closed or dropped by the app, cut short by an exception, or
# "lost" if Warlock could not follow it that far.
Ending = Literal["eof", "closed", "dropped", "error", "lost"]


class Exchange:
    """Make one with `begin`; then call `respond`, `feed` for each chunk, and `finish`."""

    is_call = False  # known once the writer has read the body
    after_call_id: str | None = None
    # For a caller that knows of retries by other means than the stack: set it before `finish`.
    may_be_retried: Callable[[], bool] | None = None
    headers: Headers = ()
    body = b""
    http_status: int | None = None
    content_type = content_encoding = ""
    error: tuple[str, str] | None = None
    error_status: Status = "failed"
    ended_at: float | None = None

    def __init__(self, method: str, url: str, endpoint: Endpoint | None = None) -> None:
        self.method, self.url = method, url
        self.endpoint = endpoint or _endpoint_of(method, url)  # None unless it may be a model call
        self.scope = current_scope.get()
        self.parent = active_span()
        self.span_id = new_id()
        self.request_id = self.parent.request_id if self.parent else self.scope and self.scope.request_id
        site, entry = locate()
        if site is None and (announced := sending_call()):
            site = announced.call_site
        self.call_site = site or awaiting_site() or (self.parent.call_site if self.parent else None)
        self.invocation = retries.invocation_of(entry)
        self.earlier: list[Exchange] = []  # the failed attempts before this one
        # These are used for each chunk, and CPython is slower at an attribute that the class has too.
        self.unread = False  # whether the app holds the response, and is not waiting for more of it
        self.ending: Ending | None = None
        self.chunks: list[bytes] = []
        self.chunk_times: list[float] = []
        self._room = MAX_RESPONSE_BYTES
        # One for being open, and one while a retry may follow. Whoever pops the True hands it to the writer.
        self._holds: list[bool] = []
        self.started_at = time.time()

    def open(self, headers: Headers, body: bytes) -> None:
        """Start recording a request whose `endpoint` is set. Only the first call counts."""
        if self.endpoint is None or self._holds or self.ending:
            return
        self.headers, self.body, self._holds = headers, body, [True]
        self.after_call_id = last_call_id.get()
        continued = (failed := retries.take(self.invocation)) is not None and self._continues(failed)
        if not self.endpoint.fetch:
            last_call_id.set(self.span_id)
            if announced := sending_call():
                announced.seen_on_wire(self.span_id)
            if self.parent and not continued:
                self.parent.calls += 1
        unfinished.open_exchanges[self] = None
        writer.wake()

    def _continues(self, failed: "Exchange") -> bool:
        """Take over a failed attempt if this is its retry or its redirect, and otherwise let it go."""
        redirected = 300 <= (failed.http_status or 0) < 400
        if failed.body != self.body or not (redirected or failed.url == self.url):
            failed.release()
            return False
        failed.finish("closed")
        self.span_id, self.after_call_id = failed.span_id, failed.after_call_id
        self.earlier, failed.earlier, failed.body = failed.earlier, [], b""
        if redirected:
            self.started_at = failed.started_at
        else:
            self.earlier.append(failed)
        return True

    def respond(self, status: int, content_type: str, content_encoding: str) -> None:
        self.http_status, self.content_type, self.content_encoding = status, content_type, content_encoding
        if status >= 300:
            self._await_retry()

    def feed(self, chunk: bytes) -> None:
        if self.ending is None:
            self.chunk_times.append(time.time())
            self.chunks.append(chunk)
            self._room -= len(chunk)
            if self._room < 0:
                self.finish("lost")

    @guarded
    def finish(self, ending: Ending, error: BaseException | None = None) -> None:
        """Only the first call counts. Any thread, or a finalizer, may make it."""
        if self.ending is not None or (self._holds and unfinished.open_exchanges.pop(self, True)):
            return
        self.ending, self.ended_at = ending, time.time()
        if error is not None:
            self.error, self.error_status = describe(error), status_of(error)
        if self.may_be_retried or (self.error and self.error_status == "failed"):
            self._await_retry()
        if self._holds:
            self.release()

    def _await_retry(self) -> None:
        if self._holds == [True] and (check := self.may_be_retried or retries.watch(self.invocation)):
            self._holds.append(False)
            retries.hold(self, check)
            writer.wake()

    def release(self) -> None:
        """Let go of one hold. Without any, the exchange goes to the writer."""
        if self._holds.pop():
            unfinished.hand_over(self, len(self.body) + MAX_RESPONSE_BYTES - self._room)

    def last_seen_at(self) -> float:
        return self.chunk_times[-1] if self.chunk_times else self.started_at

    def drop_bytes(self) -> None:
        """Once the writer has read them. A request's timeline may keep this object for long."""
        for attempt in (*self.earlier, self):
            attempt.body, attempt.chunks, attempt.headers, attempt.earlier = b"", [], (), []


def _endpoint_of(method: str, url: str) -> Endpoint | None:
    endpoint = match(method, url)
    return (
        endpoint if endpoint and conf.capturing() and (conf.current().observe_all or active_span()) else None
    )


def begin(method: str, url: str, read_request: ReadRequest | None) -> Exchange | None:
    """An exchange for this request, if it may be a model call or belongs on a timeline.

    Without `read_request`, the caller opens the exchange once the body is known.
    """
    endpoint, scope = _endpoint_of(method, url), current_scope.get()
    if not (endpoint or scope):
        return None
    exchange = Exchange(method, url, endpoint)
    if endpoint and read_request:
        exchange.open(*read_request())
    if scope:
        scope.note_http(exchange)
    return exchange
