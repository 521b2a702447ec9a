"""Queries on every database alias, timed around the driver's own call."""

import functools
import time
from collections.abc import Callable
from typing import Any

from django.db.backends.utils import CursorWrapper

from devtools.copies.origin import origin
from devtools.copies.sql import MAX_SQL, SLOW_S, Query
from devtools.timeline import Timeline
from devtools.watchers.exceptions import reporting
from traces.context import current_scope
from traces.safety import report
from traces.snapshot import describe
from traces.store.backend import ALIAS

MAX_SETS = 10  # of an executemany
MAX_UNLISTED_SHAPES = 200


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
    query = Query(text, cursor.db.alias)
    if reporting.get():
        query.for_report = True
    if many:
        _copy_sets(query, params)
    else:
        query.params = query.copy(params)
    if error is not None:
        query.error = describe(error)
    elif type(rows := getattr(cursor.cursor, "rowcount", None)) is int and rows >= 0:
        query.rows = rows
    entry = timeline.add("queries", at, seconds, query, query.size)
    if not query.rows:
        cursor._warlock_fetching = (timeline, entry)


def _copy_sets(query: Query, sets: Any) -> None:
    query.many = True
    if issubclass(type(sets), list | tuple):  # Any other iterable is used up.
        query.params, query.sets = [query.copy(row) for row in sets[:MAX_SETS]], len(sets)


def _tally(timeline: Timeline, shape: Any, seconds: float) -> None:
    shapes = timeline.unlisted_queries
    if shape in shapes or len(shapes) < MAX_UNLISTED_SHAPES:
        figures = shapes.setdefault(shape, [0, 0.0])
        figures[0] += 1
        figures[1] += seconds


def _watch_execute(execute: Callable[..., Any], many: bool) -> Callable[..., Any]:
    @functools.wraps(execute)
    def watched(self: Any, sql: Any, params: Any, *rest: Any) -> Any:
        self._warlock_fetching = None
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
        method, fetching = self.__getattr__(name), self._warlock_fetching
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
    CursorWrapper._warlock_fetching = None  # type: ignore[attr-defined]
    for name, many in (("_execute", False), ("_executemany", True)):
        setattr(CursorWrapper, name, _watch_execute(getattr(CursorWrapper, name), many))
    for name in ("fetchone", "fetchmany", "fetchall"):
        setattr(CursorWrapper, name, _watch_fetch(name))
