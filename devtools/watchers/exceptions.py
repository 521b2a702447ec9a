"""Exceptions, copied as types, messages and line numbers. Local variables are never touched."""

import functools
import sys
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar
from traceback import walk_tb
from typing import Any, NamedTuple

from django.core.signals import got_request_exception

from traces.context import current_scope
from traces.safety import guarded
from traces.snapshot import describe

MAX_FRAMES = 100  # the innermost ones
MAX_RELATED = 10

# Whether Django is writing its error page or mail, which evaluates each QuerySet among the local variables.
reporting: ContextVar[bool] = ContextVar("warlock_reporting", default=False)


class Raised(NamedTuple):
    relation: str | None  # how it bears on the one before it: "cause", "context" or "member"
    type: str
    message: str
    frames: list[tuple[str, int, str]]
    frame_count: int
    related: list["Raised"]


def copy_exception(error: BaseException) -> Raised:
    first = _copy(None, error)
    seen, waiting = {id(error)}, deque(_relatives(error))
    while waiting and len(first.related) < MAX_RELATED:
        relation, other = waiting.popleft()
        if id(other) not in seen:
            seen.add(id(other))
            first.related.append(_copy(relation, other))
            waiting.extend(_relatives(other))
    return first


def _copy(relation: str | None, error: BaseException) -> Raised:
    frames = [
        (frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in walk_tb(error.__traceback__)
    ]
    return Raised(relation, *describe(error), frames[-MAX_FRAMES:], len(frames), [])


def _relatives(error: BaseException) -> Iterator[tuple[str, BaseException]]:
    if error.__cause__ is not None:
        yield "cause", error.__cause__
    elif error.__context__ is not None and not error.__suppress_context__:
        yield "context", error.__context__
    if isinstance(error, BaseExceptionGroup):
        yield from (("member", member) for member in error.exceptions[:MAX_RELATED])


@guarded
def _note_unhandled(**_: Any) -> None:
    fail, error = getattr(current_scope.get(), "fail", None), sys.exception()
    if fail and error is not None:
        fail(error)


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
