"""Tasks of `django.tasks` and its backport. They have no headers, so the store says who queued each."""

import functools
import sys
import time
from types import ModuleType
from typing import Any

from django.conf import settings

from devtools import recording
from devtools.jobs import signalled
from traces.context import Scope, current_scope
from traces.safety import guarded
from traces.store.writer import Write, writer

# How long the queuing process may take to store its note.
NOTE_DELAY_S = 1.0


@guarded
def _queued(task_result: Any, **_: Any) -> None:
    scope = current_scope.get()
    if scope and scope.request_id and settings.DEBUG:
        writer.submit(functools.partial(_prepare_note, str(task_result.id), scope))


def _prepare_note(task_id: str, scope: Scope) -> Write:
    from traces.store import queued

    return functools.partial(queued.note, task_id=task_id, scope=scope)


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
    if job and not job.request_id and task_result.enqueued_at and "Immediate" not in _backend_name(task):
        deadline = min(task_result.enqueued_at.timestamp(), time.time()) + NOTE_DELAY_S
        writer.submit(functools.partial(_find_request, job, task_id, deadline))
    signalled.enter(task_id, job)


def _backend_name(task: Any) -> str:
    return type(task.get_backend()).__name__


def _find_request(job: Scope, task_id: str, deadline: float) -> None:
    """Runs on the writer's thread, ahead of anything that the task records."""
    from traces.store import queued

    while not (ids := queued.request_of(task_id)) and time.time() < deadline:
        time.sleep(0.05)
    if ids:
        job.request_id, job.client_request_id = ids


@guarded
def _ended(task_result: Any, **_: Any) -> None:
    failed = task_result.status == "FAILED"
    signalled.leave(str(task_result.id), sys.exception() if failed else None, "failed" if failed else None)


def attach(signals: ModuleType) -> None:
    signals.task_enqueued.connect(_queued)
    signals.task_started.connect(_starting)
    signals.task_finished.connect(_ended)
