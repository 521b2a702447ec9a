"""Log records, seen after the app's handlers. No handler is added and no level changed, so output is the same."""

import datetime
import decimal
import functools
import logging
import uuid
from typing import Any, NamedTuple

from django.http import HttpRequest

from devtools.timeline import Timeline, active_timeline
from devtools.watchers.exceptions import Raised, copy_exception
from devtools.watchers.http import MARK
from traces.callsite import is_app_file
from traces.safety import guarded
from traces.snapshot import clip, describe, snapshot

MAX_MESSAGE = 20_000
MAX_VALUES = 100

# Warlock's own, and one that repeats each query with its parameters unmasked.
_SKIPPED = ("warlock.", "django.db.backends.")
_STANDARD = frozenset(vars(logging.LogRecord("", 0, "", 0, "", None, None))) | {"message", "asctime"}
_IMMUTABLE = frozenset(
    {
        int,
        float,
        bool,
        type(None),
        decimal.Decimal,
        uuid.UUID,
        datetime.date,
        datetime.datetime,
        datetime.timedelta,
    }
)


class Line(NamedTuple):
    level: int
    level_name: str
    logger: str
    message: str
    arguments: Any  # still to be put into the message, unless empty
    named: dict[str, Any] | None  # arguments that were given by name
    extra: dict[str, Any] | None
    exception: Raised | None


class _Shown(str):
    """Stands in for an object that must not be formatted."""

    __repr__ = str.__str__


@guarded
def _note(timeline: Timeline, record: logging.LogRecord) -> None:
    if f"{record.name}.".startswith(_SKIPPED) or not timeline.admits("logs", record.levelno >= logging.ERROR):
        return
    fields = vars(record)
    message, arguments = _message(fields)
    extra = {name: fields[name] for name in fields.keys() - _STANDARD}
    error = record.exc_info[1] if type(record.exc_info) is tuple else None
    line = Line(
        *(record.levelno, str(record.levelname), str(record.name), message, arguments),
        snapshot(record.args, MAX_VALUES) if type(record.args) is dict else None,
        snapshot(extra, MAX_VALUES) if extra else None,
        None if error is None else copy_exception(error),
    )
    where = (
        (record.pathname, record.lineno, record.funcName, None, 0) if is_app_file(record.pathname) else None
    )
    size = len(message) + (sum(len(value) for value in arguments if type(value) is str) if arguments else 0)
    timeline.add("logs", record.created, 0, line, size, where)


def _message(fields: dict[str, Any]) -> tuple[str, Any]:
    if type(formatted := fields.get("message")) is str:  # A handler has done the formatting.
        return clip(formatted, MAX_MESSAGE), ()
    message, arguments = str(_argument(fields["msg"])), fields["args"]
    if issubclass(type(arguments), tuple):
        return message, tuple(map(_argument, arguments[:MAX_VALUES]))
    return message, snapshot(arguments, MAX_VALUES) if arguments is not None else ()


def _argument(value: Any) -> Any:
    kind = type(value)
    if kind in _IMMUTABLE:
        return value
    if issubclass(kind, str):
        return clip(str.__str__(value), MAX_MESSAGE)
    copy = describe(value)[1] if issubclass(kind, BaseException) else snapshot(value, MAX_VALUES)
    return _Shown(copy) if type(copy) is str else tuple(copy) if kind is tuple else copy


def _timeline_of(record: logging.LogRecord) -> Timeline | None:
    """Django logs a 4xx or 5xx after the middleware has returned, and names the request."""
    request = getattr(record, "request", None)
    mark = vars(request).get(MARK) if issubclass(type(request), HttpRequest) else None
    return mark.recording if mark else None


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
