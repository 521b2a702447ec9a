"""Tasks of `django.tasks` and its backport. They have no headers, so the store says who queued each."""

import functools
import sys
import time
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

from django.conf import settings

from devtools import recording
from devtools.jobs import signalled
from traces.context import Scope, current_scope
from traces.forks import on_fork
from traces.safety import guarded
from traces.store.writer import Job, Poller, Prepare, Write, writer

if TYPE_CHECKING:
    from traces.store.batch import Batch

# How long the queuing process may take to store its note.
NOTE_DELAY_S = 1.0

# Look-ups that came before their note, and when each is due again. Only the writer's thread uses it.
_retries: list[tuple[float, Prepare]] = []


@guarded
def _queued(task_result: Any, **_: Any) -> None:
    scope = current_scope.get()
    if scope and settings.DEBUG:
        writer.submit(functools.partial(_prepare_note, str(task_result.id), scope))


def _prepare_note(task_id: str, scope: Scope, may_wait: bool = True) -> Write | None:
    """A task that queues another learns its own request on this thread too: by now, or at a retry."""
    from traces.store import queued

    if scope.request_id:
        return functools.partial(queued.note, task_id=task_id, scope=scope)
    if may_wait and _retries:
        last = max(at for at, _ in _retries)
        _retries.append((last, functools.partial(_prepare_note, task_id, scope, may_wait=False)))
    return None


@guarded
def _starting(task_result: Any, **_: Any) -> None:
    task_id, task, outer = str(task_result.id), task_result.task, current_scope.get()
    job = recording.start(
        "task",
        task.module_path,
        request_id=outer and outer.request_id,
        client_request_id=outer and outer.client_request_id,
        attributes={"taskId": task_id, "queue": task.queue_name, "backend": task.backend},
    )
    if job and not job.request_id and task_result.enqueued_at:
        deadline = min(task_result.enqueued_at.timestamp(), time.time()) + NOTE_DELAY_S
        writer.submit(functools.partial(_find_request, job, task_id, deadline))
    signalled.enter(task_id, job)


def _find_request(job: recording.Recording, task_id: str, deadline: float) -> Write | None:
    """Runs on the writer's thread: ahead of all that the task records, and again if its note may be late."""
    from traces.store import queued

    is_last_try = time.time() >= deadline
    if settings.DEBUG and (ids := queued.request_of(task_id)):
        job.request_id, job.client_request_id = ids
        job.changed()
        return functools.partial(_link_runs, job.record_id, *ids)
    if not is_last_try:
        _retries.append((deadline, functools.partial(_find_request, job, task_id, deadline)))
    return None


def _link_runs(record_id: str, request_id: str, client_request_id: str | None, batch: "Batch") -> None:
    from traces.store import run_writes

    clients = {"client_request_id": client_request_id} if client_request_id else {}
    run_writes.amend(batch, "record_id", record_id, request_id=request_id, **clients)


def _take_due(flushing: bool) -> Iterator[Job]:
    now, retries = time.time(), _retries[:]
    _retries[:] = [(at, retry) for at, retry in retries if at > now and not flushing]
    # They go first in their batch, so that each of the task's runs is either stored or still to be prepared.
    return (Job(0, 0, retry) for at, retry in retries if at <= now or flushing)


@guarded
def _ended(task_result: Any, **_: Any) -> None:
    failed = task_result.status == "FAILED"
    signalled.leave(str(task_result.id), sys.exception() if failed else None, "failed" if failed else None)


writer.pollers.append(Poller(lambda: bool(_retries), _take_due))
on_fork(after_in_child=_retries.clear)


def attach(signals: ModuleType) -> None:
    signals.task_enqueued.connect(_queued)
    signals.task_started.connect(_starting)
    signals.task_finished.connect(_ended)
