"""Queries on every database alias, timed around the driver's own call."""

import functools
import itertools
import time
from collections.abc import Callable
from typing import Any

from django.db.backends.utils import CursorWrapper

from devtools.timeline import Timeline
from devtools.watchers.exceptions import reporting
from devtools.watchers.origin import origin
from traces.context import current_scope
from traces.safety import report
from traces.snapshot import describe, snapshot
from traces.store.backend import ALIAS

SLOW_S = 0.1
MAX_SQL = 100_000
MAX_PARAMETERS = 1000
MAX_PARAMETER_TEXT = 2000
MAX_SETS = 10  # of an executemany
MAX_UNLISTED_SHAPES = 200

_FETCHING = "_warlock_fetching"
_SIMPLE = frozenset({int, bool, type(None)})
_JSON_ADAPTERS = {"Json": ("obj", "adapted"), "Jsonb": ("obj",), "Binary": ("obj",)}


class Query:
    __slots__ = (
        "alias",
        "error",
        "exact",
        "for_report",
        "many",
        "params",
        "rows",
        "sets",
        "size",
        "sql",
        "total",
    )

    def __init__(self, sql: str, alias: str, many: bool) -> None:
        self.sql, self.alias, self.many = sql[:MAX_SQL], alias, many
        self.size = len(self.sql)
        self.exact = len(sql) <= MAX_SQL  # whether the copy can stand for what was sent
        self.for_report = reporting.get()
        self.params: Any = None
        self.total = 0  # parameters in all
        self.sets: int | None = None
        self.rows: int | None = None
        self.error: tuple[str, str] | None = None

    def copy(self, params: Any) -> Any:
        kind = type(params)
        if issubclass(kind, tuple | list):
            self.total = len(params)
            values = list(params[:MAX_PARAMETERS])
            self.exact &= self.total <= MAX_PARAMETERS
            self.size += 16 * len(values)
            return values if _SIMPLE.issuperset(map(type, values)) else list(map(self._value, values))
        if issubclass(kind, dict):
            pairs = list(itertools.islice(dict.items(params), MAX_PARAMETERS))
            values = self.copy([value for _, value in pairs])
            self.total = len(params)
            return {str(snapshot(name)): value for (name, _), value in zip(pairs, values, strict=True)}
        self.exact &= params is None
        return snapshot(params)

    def _value(self, value: Any) -> Any:
        kind = type(value)
        if kind in _SIMPLE:
            return value
        if kind is str and len(value) <= MAX_PARAMETER_TEXT:
            self.size += len(value)
            return value
        if kind.__module__.startswith("psycopg") and (names := _JSON_ADAPTERS.get(kind.__name__)):
            self.exact = False
            value = next((getattr(value, name) for name in names if hasattr(value, name)), value)
        copy = snapshot(value, 100)
        if type(copy) is str:
            self.size += len(copy)
            self.exact &= len(copy) <= MAX_PARAMETER_TEXT and not copy.startswith(("<", "b'", 'b"'))
        elif isinstance(copy, list | dict):
            self.size += 2000
            self.exact = False
        return copy


def _statement(sql: Any, cursor: Any) -> str:
    kind = type(sql)
    if issubclass(kind, str):
        return str.__str__(sql)
    if issubclass(kind, bytes):
        return bytes.decode(sql, errors="backslashreplace")
    if kind.__module__.startswith("psycopg"):  # a composed statement
        try:
            return str(sql.as_string(cursor))
        except Exception:  # The driver has refused it for the same reason, and the app has that error.
            pass
    return f"<{kind.__name__}>"


def _note(
    timeline: Timeline, cursor: Any, sql: Any, params: Any, many: bool, at: float, error: BaseException | None
) -> None:
    seconds = time.time() - at
    timeline.query_seconds += seconds
    text = sql if type(sql) is str else _statement(sql, cursor.cursor)
    if not timeline.admits("queries", notable=error is not None or seconds >= SLOW_S):
        if not reporting.get():
            _tally(timeline, (text[:MAX_SQL], cursor.db.alias, origin()), seconds)
        return
    query = Query(text, cursor.db.alias, many)
    if not many:
        query.params = query.copy(params)
    elif issubclass(type(params), list | tuple):  # Any other iterable is used up.
        query.params, query.sets = [query.copy(row) for row in params[:MAX_SETS]], len(params)
    if error is not None:
        query.error = describe(error)
    elif type(rows := getattr(cursor.cursor, "rowcount", None)) is int and rows >= 0:
        query.rows = rows
    entry = timeline.add("queries", at, seconds, query, query.size)
    if not query.rows:
        cursor.__dict__[_FETCHING] = (timeline, entry)


def _tally(timeline: Timeline, shape: Any, seconds: float) -> None:
    shapes = timeline.unlisted_queries
    if shape in shapes or len(shapes) < MAX_UNLISTED_SHAPES:
        figures = shapes.setdefault(shape, [0, 0.0])
        figures[0] += 1
        figures[1] += seconds


def _watch_execute(execute: Callable[..., Any], many: bool) -> Callable[..., Any]:
    @functools.wraps(execute)
    def watched(self: Any, sql: Any, params: Any, *rest: Any) -> Any:
        self.__dict__.pop(_FETCHING, None)
        timeline = current_scope.get()
        if not isinstance(timeline, Timeline) or self.db.alias == ALIAS:
            return execute(self, sql, params, *rest)
        error, at = None, time.time()
        try:
            return execute(self, sql, params, *rest)
        except BaseException as raised:
            error = raised
            raise
        finally:
            try:
                _note(timeline, self, sql, params, many, at, error)
            except Exception as fault:
                report("watching a query", fault)
            del error

    return watched


def _watch_fetch(name: str) -> Callable[..., Any]:
    """SQLite finds its rows as they are fetched, so only then are their number and time known."""

    def fetch(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        method, fetching = self.__getattr__(name), self.__dict__.get(_FETCHING)
        if fetching is None:
            return method(*args, **kwargs)
        at = time.time()
        rows = method(*args, **kwargs)
        seconds = time.time() - at
        timeline, entry = fetching
        entry.seconds += seconds
        timeline.query_seconds += seconds
        found = int(rows is not None) if name == "fetchone" else len(rows or ())
        entry.data.rows = (entry.data.rows or 0) + found
        timeline.changed()
        return rows

    return fetch


def attach() -> None:
    for name, many in (("_execute", False), ("_executemany", True)):
        setattr(CursorWrapper, name, _watch_execute(getattr(CursorWrapper, name), many))
    for name in ("fetchone", "fetchmany", "fetchall"):
        setattr(CursorWrapper, name, _watch_fetch(name))
