"""One request or background job while it runs: a bounded timeline, handed to the writer when it ends.

    recording = start("celery", task.name, request_id=queued_by)  # None while DEBUG is off
    with recording.active():
        ...
    recording.finish(error)

`with record(kind, name):` does all three.
"""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from django.conf import settings

from devtools import watchers
from devtools.timeline import Timeline
from devtools.watchers.exceptions import Raised, copy_exception
from traces.context import Scope, current_scope, last_call_id, new_id
from traces.safety import guarded
from traces.shapes import Status
from traces.snapshot import snapshot, status_of, text_of
from traces.store.writer import Job, Poller, Write, writer

if TYPE_CHECKING:
    from devtools.watchers.http import HttpCopy
    from traces.store.request_writes import Mode

HTTP = "http"
AMEND_EVERY_S = 0.25
MAX_HTTP_WAIT_S = 600
SHOW_OPEN_EVERY_S = 5.0

_open: dict["Recording", None] = {}
# Stored records that have changed since, or still may.
_stale: dict["Recording", None] = {}


class Recording(Timeline):
    """Work that outlives `finish`, such as a task that a view started, is added to the stored record."""

    def __init__(self, kind: str, name: str, request_id: str | None, client_request_id: str | None) -> None:
        record_id = new_id(16)
        super().__init__(record_id, record_id if kind == HTTP else request_id, client_request_id)
        self.kind, self.name = kind, name
        self.http: HttpCopy | None = None
        self.attributes: dict[str, Any] = {}
        self.exception: Raised | None = None
        self.failed_at = 0.0
        self.outcome: Status = "completed"
        self.renamed = False  # whether the app chose an id, which runs that are already stored lack
        self.route_missed = False  # whether a span was stored before the URL had been resolved
        self.ended_at: float | None = None
        self._stored_at = 0.0
        self._amend_at = 0.0
        self._changed = False
        self._stored_whole = False
        _open[self] = None
        self.started_at = time.time()

    @contextmanager
    def active(self) -> Iterator["Recording"]:
        """Put what the block does on this timeline. It may be entered many times, on any thread."""
        scope, last_call = current_scope.set(self), last_call_id.set(None)
        try:
            yield self
        finally:
            last_call_id.reset(last_call)
            current_scope.reset(scope)

    def route(self) -> str | None:
        route = self.http.current_route() if self.http else None
        self.route_missed |= route is None
        return route

    @guarded
    def fail(self, error: BaseException) -> None:
        """Note the exception that ended the work. The first one is kept."""
        if self.outcome == "completed":
            self.outcome = status_of(error)
            if self.outcome in ("failed", "incomplete"):
                self.failed_at, self.exception = time.time(), copy_exception(error)
            self.changed()

    @guarded
    def finish(self, error: BaseException | None = None, outcome: Status | None = None) -> None:
        """Store the record. Only the first call counts."""
        if _open.pop(self, False) is False:
            return
        self.ended_at = time.time()
        _stale.pop(self, None)
        if error is not None:
            self.fail(error)
        if outcome and self.outcome == "completed":
            self.outcome = outcome
        if settings.DEBUG:
            writer.submit(self._prepare, self.size + (self.http.size if self.http else 0))

    def show_while_open(self) -> None:
        """Store what there is so far, every few seconds, until the work ends."""
        self._amend_at = time.time() + SHOW_OPEN_EVERY_S
        _stale[self] = None
        writer.wake()

    def discard(self) -> None:
        """End without storing anything."""
        _open.pop(self, None)

    def changed(self) -> None:
        if self._stored_whole and not self._changed:
            self._changed = True
            _stale[self] = None
            writer.wake()

    def _prepare(self) -> Write:
        from devtools.records.prepare import prepare_record

        is_open, self._changed = self.ended_at is None, False
        # The whole record is stored even if its open form has been cleared or pruned meanwhile.
        ends = bool(self._stored_at) and not (is_open or self._stored_whole)
        mode: Mode = "replace" if ends else "amend" if self._stored_at else "add"
        self._stored_at, self._stored_whole = time.time(), not is_open
        write = prepare_record(self, mode)
        # However large a record that keeps changing is, it gets a twentieth of the writer's time at most.
        pause = SHOW_OPEN_EVERY_S if is_open else AMEND_EVERY_S
        self._amend_at = self._stored_at + max(pause, (time.time() - self._stored_at) * 20)
        if self.undecided or is_open:
            _stale[self] = None
        return write


@guarded
def start(
    kind: str,
    name: object,
    *,
    request_id: object = None,
    client_request_id: object = None,
    attributes: Mapping[str, Any] | None = None,
) -> Recording | None:
    """Open a record. A job passes the ids of the request that queued it, and its runs take them too."""
    if not settings.DEBUG:
        return None
    watchers.install()
    recording = Recording(kind, text_of(name) or "", text_of(request_id), text_of(client_request_id))
    if attributes:
        recording.attributes = snapshot(dict(attributes))
    return recording


@contextmanager
def running(recording: Recording | None) -> Iterator[Recording | None]:
    """Put a block on this timeline, and finish the record as the block ends."""
    if recording is None:
        yield None
        return
    try:
        with recording.active():
            yield recording
    except BaseException as error:
        recording.finish(error)
        raise
    recording.finish()


def record(kind: str, name: object, **options: Any) -> AbstractContextManager[Recording | None]:
    """Record a block as one job. It takes the options of `start`."""
    return running(start(kind, name, **options))


def current() -> Recording | None:
    scope: Scope | None = current_scope.get()
    return scope if isinstance(scope, Recording) else None


def _take_due(flushing: bool) -> Iterator[Job]:
    now = time.time()
    for recording in list(_stale):
        is_open = recording.ended_at is None
        if (is_open or not flushing) and now < recording._amend_at:
            continue
        _stale.pop(recording, None)
        if settings.DEBUG and (is_open or recording.has_news_of_http() or recording._changed):
            yield Job(now, 0, recording._prepare)
        elif settings.DEBUG and recording.undecided and now - recording._stored_at < MAX_HTTP_WAIT_S:
            _stale[recording] = None


def _finish_all() -> None:
    for recording in list(_open):
        recording.finish(outcome="cancelled")


def _forget_the_parents() -> None:
    _open.clear()
    _stale.clear()


writer.pollers.append(Poller(lambda: bool(_stale), _take_due))
writer.before_exit.append(_finish_all)
os.register_at_fork(after_in_child=_forget_the_parents)
