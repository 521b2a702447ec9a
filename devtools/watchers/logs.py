"""Log records, seen after the app's handlers. No handler is added and no level changed, so output is the same."""

import functools
import logging

from django.http import HttpRequest

from devtools.copies.logs import copy_line
from devtools.timeline import Timeline, active_timeline
from devtools.watchers.http import MARK
from traces.callsite import is_app_file
from traces.safety import guarded

# Warlock's own, and one that repeats each query with its parameters unmasked.
_SKIPPED = ("warlock.", "django.db.backends.")


@guarded
def _note(timeline: Timeline, record: logging.LogRecord) -> None:
    if f"{record.name}.".startswith(_SKIPPED) or not timeline.admits("logs", record.levelno >= logging.ERROR):
        return
    line, file = copy_line(record), record.pathname
    where = (file, record.lineno, record.funcName, None, 0) if is_app_file(file) else None
    timeline.add("logs", record.created, 0, line, line.size(), where)


def _timeline_of(record: logging.LogRecord) -> Timeline | None:
    """Django logs a 4xx or 5xx after the middleware has returned, and names the request."""
    request = getattr(record, "request", None)
    mark = vars(request).get(MARK) if issubclass(type(request), HttpRequest) else None
    return mark.timeline if mark else None


def attach() -> None:
    call_handlers = logging.Logger.callHandlers

    @functools.wraps(call_handlers)
    def watched(self: logging.Logger, record: logging.LogRecord) -> None:
        try:
            call_handlers(self, record)
        finally:
            if timeline := active_timeline() or _timeline_of(record):
                _note(timeline, record)

    logging.Logger.callHandlers = watched  # type: ignore[method-assign]
