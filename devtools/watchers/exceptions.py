"""Exceptions that Django answers with its error page."""

import functools
import sys
from contextvars import ContextVar
from typing import Any

from django.core.signals import got_request_exception

from devtools.timeline import active_timeline

# Whether Django is writing its error page or mail, which evaluates each QuerySet among the local variables.
reporting: ContextVar[bool] = ContextVar("warlock_reporting", default=False)


def _note_unhandled(**_: Any) -> None:
    if (timeline := active_timeline()) and (error := sys.exception()) is not None:
        timeline.fail(error)


def attach() -> None:
    from django.views.debug import ExceptionReporter

    got_request_exception.connect(_note_unhandled)
    gather = ExceptionReporter.get_traceback_data

    @functools.wraps(gather)
    def marked(self: ExceptionReporter) -> dict[str, Any]:
        token = reporting.set(True)
        try:
            return gather(self)
        finally:
            reporting.reset(token)

    ExceptionReporter.get_traceback_data = marked  # type: ignore[method-assign]
