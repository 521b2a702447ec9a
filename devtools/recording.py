"""Hands a timeline to the writer: when its work ends, while long work runs, and when late work changes it.

    recording = start("celery", task.name, request_id=queued_by)  # None while DEBUG is off
    with recording.active():
        ...
    recording.finish(error)

`with record(kind, name):` does all three.
"""

import functools
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from django.conf import settings

from devtools.timeline import Timeline
from traces.context import current_scope, last_call_id
from traces.forks import on_fork
from traces.safety import guarded
from traces.shapes import Status
from traces.snapshot import snapshot, text_of
from traces.store.writer import Job, Poller, Write, writer

if TYPE_CHECKING:
    from traces.store.request_writes import Mode

AMEND_EVERY_S = 0.25
MAX_HTTP_WAIT_S = 600
SHOW_OPEN_EVERY_S = 5.0

_open: dict["Recording", None] = {}
# Stored records that have changed since, or still may.
_stale: dict["Recording", None] = {}


class Recording(Timeline):
    """Work that outlives `finish`, such as a task that a view started, is added to the stored record."""

    _stored_at = _amend_at = 0.0
    _changed = _stored_whole = False

    def begin(self) -> "Recording":
        """From now on it is stored, even if the process exits before `finish`."""
        _open[self] = None
        return self

    @contextmanager
    def active(self) -> Iterator["Recording"]:
        """Put what the block does on this timeline. It may be entered many times, on any thread."""
        scope, last_call = current_scope.set(self), last_call_id.set(None)
        try:
            yield self
        finally:
            last_call_id.reset(last_call)
            current_scope.reset(scope)

    @guarded
    def finish(self, error: BaseException | None = None, outcome: Status | None = None) -> None:
        """Store the record. Only the first call counts."""
        if _open.pop(self, False) is False:
            return
        ended_at = time.time()
        if error is not None:
            self.fail(error)
        if outcome and self.outcome == "completed":
            self.outcome = outcome
        self.ended_at = ended_at  # Last, since the writer may be reading the open record.
        _stale.pop(self, None)
        if settings.DEBUG:
            writer.submit(self._prepare, self.size + (self.http.size() if self.http else 0))

    def show_while_open(self) -> None:
        """Store what there is so far, every few seconds, until the work ends."""
        self._amend_at = time.time() + SHOW_OPEN_EVERY_S
        _stale[self] = None
        writer.wake()

    def changed(self) -> None:
        if self._stored_whole and not self._changed:
            self._changed = True
            _stale[self] = None
            writer.wake()

    def _prepare(self) -> Write:
        is_open, self._changed = self.ended_at is None, False
        # The whole record is stored even if its open form has been cleared or pruned meanwhile.
        ends = bool(self._stored_at) and not (is_open or self._stored_whole)
        mode: Mode = "replace" if ends else "amend" if self._stored_at else "add"
        self._stored_at, self._stored_whole = time.time(), not is_open
        write = _preparer()(self, mode)
        # However large a record that keeps changing is, it gets a twentieth of the writer's time at most.
        pause = SHOW_OPEN_EVERY_S if is_open else AMEND_EVERY_S
        self._amend_at = self._stored_at + pause + (time.time() - self._stored_at) * 20
        if self.undecided or is_open:
            _stale[self] = None
        return write


@functools.cache
def _preparer() -> Callable[[Timeline, "Mode"], Write]:
    """Masking and the store's models are heavy, so the writer's thread imports them."""
    from devtools.records.prepare import prepare_record

    return prepare_record


@guarded
def start(
    kind: str,
    name: object,
    *,
    request_id: object = None,
    client_request_id: object = None,
    attributes: Mapping[str, Any] | None = None,
) -> Recording | None:
    """Open a job's record. It passes the ids of the request that queued it, and its runs take them too."""
    if not settings.DEBUG:
        return None
    recording = Recording(kind, text_of(name) or "", text_of(request_id), text_of(client_request_id))
    if attributes:
        recording.attributes = snapshot(dict(attributes))
    recording.begin().show_while_open()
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
on_fork(after_in_child=_forget_the_parents)
