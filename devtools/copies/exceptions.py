"""Exceptions, copied as types, messages and line numbers. Local variables are never touched."""

from collections import deque
from collections.abc import Iterator
from traceback import walk_tb
from typing import NamedTuple

from traces.snapshot import describe

MAX_FRAMES = 100  # the innermost ones
MAX_RELATED = 10


class Raised(NamedTuple):
    relation: str | None  # how it bears on the one before it: "cause", "context" or "member"
    type: str
    message: str
    frames: list[tuple[str, int, str]]
    frame_count: int
    related: list["Raised"]
    has_more_related: bool = False


def copy_exception(error: BaseException) -> Raised:
    first = _copy(None, error)
    seen, waiting = {id(error)}, deque(_relatives(error))
    while waiting and len(first.related) < MAX_RELATED:
        relation, other = waiting.popleft()
        if id(other) not in seen:
            seen.add(id(other))
            first.related.append(_copy(relation, other))
            waiting.extend(_relatives(other))
    return first._replace(has_more_related=any(id(other) not in seen for _, other in waiting))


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
        yield from (("member", member) for member in error.exceptions[: MAX_RELATED + 1])
