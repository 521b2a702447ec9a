"""A query, with its parameters."""

import itertools
from typing import Any

from traces.snapshot import snapshot

SLOW_S = 0.1
MAX_SQL = 100_000
MAX_PARAMETERS = 1000
MAX_PARAMETER_TEXT = 2000

_SIMPLE = frozenset({int, bool, type(None)})
_JSON_ADAPTERS = {"Json": ("obj", "adapted"), "Jsonb": ("obj",), "Binary": ("obj",)}


class Query:
    error: tuple[str, str] | None = None
    for_report = False  # whether Django's error page ran it
    many = False
    sets: int | None = None  # of an executemany, in all

    def __init__(self, sql: str, alias: str) -> None:
        self.exact = len(sql) <= MAX_SQL  # whether the copy can stand for what was sent
        self.sql, self.alias = sql if self.exact else sql[:MAX_SQL], alias
        self.size = len(self.sql)
        self.params: Any = None
        self.total = 0  # parameters in all
        self.rows: int | None = None

    def copy(self, params: Any) -> Any:
        kind = type(params)
        if issubclass(kind, (tuple, list)):
            self.total = len(params)
            if self.total > MAX_PARAMETERS:
                params, self.exact = params[:MAX_PARAMETERS], False
            values = list(params)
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
