"""A log record. Its message is left for the writer to format, unless a handler has done that."""

import datetime
import decimal
import logging
import uuid
from typing import Any, NamedTuple

from devtools.copies.exceptions import Raised, copy_exception
from traces.snapshot import clip, describe, snapshot

MAX_MESSAGE = 20_000
MAX_VALUES = 100

_STANDARD = frozenset(vars(logging.LogRecord("", 0, "", 0, "", None, None))) | {"message", "asctime"}
_IMMUTABLE = frozenset(
    {int, float, bool, type(None), decimal.Decimal, uuid.UUID}
    | {datetime.date, datetime.datetime, datetime.timedelta}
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

    def size(self) -> int:
        values = self.arguments if type(self.arguments) is tuple else ()
        return len(self.message) + sum(len(value) for value in values if type(value) is str)


class _Shown(str):
    """Stands in for an object that must not be formatted."""

    __repr__ = str.__str__


def copy_line(record: logging.LogRecord) -> Line:
    fields = vars(record)
    message, arguments = _message(fields)
    extra = {name: fields[name] for name in fields.keys() - _STANDARD}
    error = record.exc_info[1] if type(record.exc_info) is tuple else None
    return Line(
        *(record.levelno, str(record.levelname), str(record.name), message, arguments),
        snapshot(record.args, MAX_VALUES) if type(record.args) is dict else None,
        snapshot(extra, MAX_VALUES) if extra else None,
        None if error is None else copy_exception(error),
    )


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
