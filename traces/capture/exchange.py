"""One HTTP attempt, copied on the host's thread and read on the writer's."""

import gc
import os
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Literal

from traces import conf
from traces.callsite import locate
from traces.context import active_span, current_scope, last_call_id, new_id
from traces.formats.endpoints import match
from traces.safety import guarded
from traces.shapes import Status
from traces.snapshot import describe, status_of
from traces.store.writer import Job, Poller, Write, writer

if TYPE_CHECKING:
    from traces.formats.neutral import Prompt

MAX_RESPONSE_BYTES = 64 * 1024 * 1024
MAX_RETRY_WAIT_S = 130.0  # SDKs honour a Retry-After of up to two minutes.
QUIET_S = 1.0

Headers = Iterable[tuple[str | bytes, str | bytes]]
# How the response ended: read to its end, closed or dropped by the app, or cut short by an exception.
Ending = Literal["eof", "closed", "dropped", "error"]

open_exchanges: dict["Exchange", None] = {}
# Failed attempts that their SDK may yet retry, by invocation.
_parked: dict[Hashable, "Exchange"] = {}


class Exchange:
    """Make one with `begin`; then call `respond`, `feed` for each chunk, and `finish`."""

    def __init__(self, method: str, url: str) -> None:
        self.method, self.url = method, url
        self.scope = current_scope.get()
        self.parent = active_span()
        wanted = conf.capturing() and (self.parent is not None or conf.current().observe_all)
        self.endpoint = match(method, url) if wanted else None  # None unless it may be a model call
        self.is_call = False  # known once the writer has read the body
        self.span_id = new_id()
        self.request_id = self.parent.request_id if self.parent else self.scope and self.scope.request_id
        site, entry = locate()
        self.call_site = site or (self.parent.call_site if self.parent else None)
        # Attempts made under one frame of the SDK belong to one call of the app's.
        self.invocation: Hashable = id(entry)
        self.may_be_retried: Callable[[], bool] | None = None
        self.after_call_id: str | None = None
        self.earlier: list[Exchange] = []  # the failed attempts before this one
        self.headers: Headers = ()
        self.body = b""
        self.http_status: int | None = None
        self.content_type = self.content_encoding = ""
        self.chunks: list[bytes] = []
        self.chunk_times: list[float] = []
        self.size = 0
        self.ending: Ending | None = None
        self.error: tuple[str, str] | None = None
        self.error_status: Status = "failed"
        self.ended_at: float | None = None
        self._examined = 0
        self.started_at = time.time()

    def open(self, headers: Headers, body: bytes) -> None:
        """Start recording a request whose `endpoint` is set."""
        self.headers, self.body, self.size = headers, body, len(body)
        self.after_call_id = last_call_id.get()
        failed = _parked.pop(self.invocation, None)
        if failed and (failed.url, failed.body) == (self.url, body):
            self.span_id, self.after_call_id = failed.span_id, failed.after_call_id
            self.earlier, failed.earlier, failed.body = [*failed.earlier, failed], [], b""
            failed.may_be_retried = None
        elif failed:
            failed._submit()
        if self.parent and not self.earlier:
            self.parent.calls += 1
        last_call_id.set(self.span_id)
        open_exchanges[self] = None
        writer.wake()

    def respond(self, status: int, content_type: str, content_encoding: str) -> None:
        self.http_status, self.content_type, self.content_encoding = status, content_type, content_encoding

    def feed(self, chunk: bytes) -> None:
        if self.ending is None and self.size < MAX_RESPONSE_BYTES + len(self.body):
            self.size += len(chunk)
            self.chunk_times.append(time.time())
            self.chunks.append(chunk)

    @guarded
    def finish(self, ending: Ending, error: BaseException | None = None) -> None:
        """Only the first call counts. Any thread, or a finalizer, may make it."""
        if self.ending is not None or (self.endpoint and open_exchanges.pop(self, False) is False):
            return
        self.ending, self.ended_at = ending, time.time()
        if error is not None:
            self.error, self.error_status = describe(error), status_of(error)
        if self.endpoint is None:
            return
        if (self.http_status or 0) >= 300 or (error is not None and self.error_status == "failed"):
            self.may_be_retried = self.may_be_retried or self._watch_invocation()
            if self.may_be_retried and _parked.setdefault(self.invocation, self) is self:
                writer.wake()
                return
        self._submit()

    def _watch_invocation(self) -> Callable[[], bool] | None:
        frame: FrameType | None = sys._getframe()
        while frame is not None and id(frame) != self.invocation:
            frame = frame.f_back
        # CPython hands a frame to the garbage collector when its function returns. Holding it keeps its id ours.
        return None if frame is None else lambda: not gc.is_tracked(frame)

    def _submit(self) -> None:
        self.may_be_retried = None
        writer.submit(self._prepare, self.size)

    def _as_job(self) -> Job:
        self.may_be_retried = None
        return Job(self.ended_at or 0, 0, self._prepare)

    def _prepare(self) -> Write | None:
        from traces.ingest.calls import prepare_call

        try:
            return prepare_call(self)
        finally:  # A request's timeline may keep this object for long.
            self.body, self.chunks, self.headers, self.earlier = b"", [], (), []

    def prompt(self) -> "Prompt | None":
        """The parsed request. Only the writer calls this."""
        from traces.ingest.wire import read_request

        return read_request(self)[1]


def begin(method: str, url: str, read_request: Callable[[], tuple[Headers, bytes]]) -> Exchange | None:
    """An exchange for this request, if it may be a model call or belongs on a timeline."""
    exchange = Exchange(method, url)
    if exchange.endpoint:
        exchange.open(*read_request())
    if exchange.scope:
        exchange.scope.note_http(exchange)
    return exchange if exchange.endpoint or exchange.scope else None


def _take_due(flushing: bool) -> Iterator[Job]:
    now = time.time()
    for invocation, failed in list(_parked.items()):
        check, waited = failed.may_be_retried, now - (failed.ended_at or now)
        abandoned = failed.parent is not None and failed.parent.ended_at is not None
        if (abandoned or waited > MAX_RETRY_WAIT_S or not (check and check())) and (
            due := _parked.pop(invocation, None)
        ):
            yield due._as_job()
    for exchange in list(open_exchanges):
        if (
            _has_quietly_ended(exchange, 0 if flushing else QUIET_S)
            and open_exchanges.pop(exchange, False) is None
        ):
            exchange.ending, exchange.ended_at = "dropped", now
            yield exchange._as_job()


@guarded
def _has_quietly_ended(exchange: Exchange, quiet_s: float) -> bool:
    """An app that stops reading at a stream's last event, and never closes it, gives no other signal."""
    from traces.ingest.wire import read_response

    count = len(exchange.chunks)
    if count == exchange._examined or time.time() - exchange.chunk_times[-1] < quiet_s:
        return False
    exchange._examined = count
    return (exchange.http_status or 0) < 300 and read_response(exchange)[0].status is not None


def _finish_all() -> None:
    for exchange in list(open_exchanges):
        exchange.finish("dropped")
    while _parked:
        _parked.popitem()[1]._submit()


def _forget_the_parents() -> None:
    open_exchanges.clear()
    _parked.clear()


writer.pollers.append(Poller(lambda: bool(open_exchanges or _parked), _take_due))
writer.before_exit.insert(0, _finish_all)
os.register_at_fork(after_in_child=_forget_the_parents)
