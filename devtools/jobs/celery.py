"""Celery tasks. The ids of the request that queued one travel in a header of its message."""

import sys
from types import ModuleType
from typing import Any

from devtools import recording
from devtools.jobs import signalled
from devtools.timeline import active_timeline
from traces.context import current_scope
from traces.safety import guarded
from traces.shapes import Status
from traces.store.writer import writer

HEADER = "warlock_request"

_OUTCOMES: dict[str, Status] = {"RETRY": "incomplete", "IGNORED": "cancelled", "REJECTED": "cancelled"}


def _request_ids() -> list[str | None] | None:
    scope = current_scope.get()
    return [scope.request_id, scope.client_request_id] if scope and scope.request_id else None


@guarded
def _publishing(headers: dict[str, Any] | None = None, **_: Any) -> None:
    if headers is not None and (ids := _request_ids()):
        headers[HEADER] = ids


@guarded
def _starting(task: Any, **_: Any) -> None:
    request = task.request
    ids = request.get(HEADER) or _request_ids() or [None, None]  # An eager task has no message.
    attributes = {"taskId": request.id, "retries": request.retries, "eager": bool(request.is_eager)}
    job = recording.start(
        "celery", task.name, request_id=ids[0], client_request_id=ids[1], attributes=attributes
    )
    signalled.enter(id(request), job)


@guarded
def _failing(exception: BaseException, **_: Any) -> None:
    if (job := active_timeline()) and job.kind == "celery":  # Celery clears the traceback afterwards.
        job.fail(exception)


@guarded
def _ended(task: Any, state: str | None, **_: Any) -> None:
    # There is no state while an exception is on its way out of the task.
    signalled.leave(id(task.request), None if state else sys.exception(), _OUTCOMES.get(state or ""))


def _exiting(**_: Any) -> None:
    writer.drain()  # A prefork child leaves through os._exit.


def attach(signals: ModuleType) -> None:
    signals.before_task_publish.connect(_publishing)
    signals.task_prerun.connect(_starting)
    signals.task_failure.connect(_failing)
    signals.task_postrun.connect(_ended)
    signals.worker_process_shutdown.connect(_exiting)
