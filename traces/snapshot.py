"""Bounded copies of the host's values, made without running any of the host's code.

A QuerySet's `repr` runs SQL and a lazy object's `__class__` evaluates it, so only `type()` is consulted.
"""

import asyncio
import datetime
import decimal
import enum
import itertools
import math
import pathlib
import uuid
from contextlib import suppress
from typing import Any

from traces.shapes import Status

MAX_TEXT = 2000
MAX_VALUES = 500
MAX_DEPTH = 8
MAX_MEMBERS = 3  # of an exception group

_PRINTABLE = frozenset(
    {decimal.Decimal, datetime.datetime, datetime.date, datetime.time, datetime.timedelta}
    | {type(pathlib.Path())}
)
_PLAIN = frozenset({str, int, float, bool, type(None)})


class Incomplete(Exception):
    """Raise it inside `traces.run` to end the run as `incomplete`. It propagates like any exception."""


def clip(text: str, limit: int = MAX_TEXT) -> str:
    """Cut long text, and say so."""
    return text if len(text) <= limit else f"{text[:limit]}… [{len(text) - limit:,} more characters]"


def snapshot(value: Any, max_values: int = MAX_VALUES) -> Any:
    """Plain JSON data. Any other object becomes `<ItsType>`, and each cut is marked."""
    return _copy(value, MAX_DEPTH, [max_values])


def text_of(value: Any) -> str | None:
    """An id or a name, which the app may hold as a number or a UUID."""
    return None if value is None else str(_scalar(value))


def is_opaque(value: Any) -> bool:
    """Whether `text_of` can give only the name of its type."""
    return not issubclass(type(value), str) and text_of(value) == f"<{type(value).__name__}>"


def _copy(value: Any, depth: int, room: list[int]) -> Any:
    room[0] -= 1
    kind = type(value)
    if kind in _PLAIN or depth == 0:
        return _scalar(value)
    if issubclass(kind, dict):
        pairs = list(itertools.islice(dict.items(value), max(room[0], 0)))
        copy = {str(_scalar(key)): _copy(item, depth - 1, room) for key, item in pairs}
        left = dict.__len__(value) - len(pairs)
        return {**copy, "…": f"{left:,} more"} if left else copy
    for base in (list, tuple, set, frozenset):
        if issubclass(kind, base):
            head = list(itertools.islice(base.__iter__(value), max(room[0], 0)))
            items = [_copy(item, depth - 1, room) for item in head]
            left = base.__len__(value) - len(head)
            return [*items, f"… {left:,} more"] if left else items
    return _scalar(value)


def _scalar(value: Any) -> Any:
    kind = type(value)
    if value is None or kind is bool:
        return value
    if issubclass(kind, str):
        return clip(str.__str__(value))
    if issubclass(kind, int):
        return int.__int__(value) if int.bit_length(value) < 64 else f"<{int.bit_length(value)}-bit integer>"
    if issubclass(kind, float):
        return float.__float__(value) if math.isfinite(value) else float.__repr__(value)
    if kind in _PRINTABLE:
        return str(value)
    if issubclass(kind, uuid.UUID):
        return uuid.UUID.__str__(value)
    if issubclass(kind, enum.Enum):
        return _scalar(value._value_)
    if kind in (bytes, bytearray, memoryview):
        return clip(repr(bytes(value[:MAX_TEXT])))
    translated = translation(value)
    return f"<{kind.__name__}>" if translated is None else clip(translated)


def translation(value: Any) -> str | None:
    """The text of a `gettext_lazy`, which is safe to evaluate. Any other lazy value could run the app's code."""
    if (type(value).__module__, type(value).__name__) == ("django.utils.functional", "__proxy__"):
        with suppress(Exception):  # Nothing can be translated before `django.setup()`.
            function, arguments, keywords = value.__reduce__()[1][:3]
            is_plain = all(type(given) in _PLAIN for given in (*arguments, *keywords.values()))
            if is_plain and function.__module__ == "django.utils.translation":
                return str(value)
    return None


def describe(error: BaseException) -> tuple[str, str]:
    """An exception's type and message."""
    if type(error).__module__.startswith("pydantic_core") and type(error).__name__ == "ValidationError":
        # It has no `args`, and its own text quotes the input, which is often a model's answer.
        invalid: Any = error
        count = invalid.error_count()
        return "ValidationError", clip(f"{count} validation error{'s' * (count != 1)} for {invalid.title}")
    if isinstance(error, BaseExceptionGroup):
        members = "; ".join(": ".join(describe(member)) for member in error.exceptions[:MAX_MEMBERS])
        return type(error).__name__, clip(f"{error.message} ({len(error.exceptions)}): {members}")
    builtin = type(type(error).__str__) is type(BaseException.__str__)
    if builtin and all(type(argument) in _PLAIN for argument in error.args) and error.args:
        return type(error).__name__, clip(str(error))
    parts = (
        describe(part)[1] if issubclass(type(part), Exception) else snapshot(part, 20) for part in error.args
    )
    return type(error).__name__, clip(", ".join(map(str, parts)))


def status_of(error: BaseException | None) -> Status:
    """How work ended, given what it raised."""
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return "completed"
    if isinstance(error, BaseExceptionGroup):  # as a TaskGroup wraps what its tasks raise
        statuses = set(map(status_of, error.exceptions))
        return statuses.pop() if len(statuses) == 1 else "failed"
    if isinstance(error, Incomplete):
        return "incomplete"
    if isinstance(error, asyncio.CancelledError | GeneratorExit | KeyboardInterrupt):
        return "cancelled"
    return "failed"
