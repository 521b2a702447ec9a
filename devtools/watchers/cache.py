"""Cache operations: keys, hits and misses, never values."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from django.core.cache.backends.base import BaseCache

from devtools.timeline import Timeline, active_timeline
from devtools.watchers.hooks import Call, watch_backends
from traces.snapshot import text_of

_ONE_KEY = ("get", "has_key", "set", "add", "touch", "delete", "incr", "decr", "incr_version", "decr_version")
_MANY_KEYS = {"get_many": "keys", "set_many": "data", "delete_many": "keys"}
_COLLECTIONS: tuple[type, ...] = (list, tuple, set, frozenset, dict, type({}.keys()))
_ABSENT = object()

# Whether the last `get` found a value that is its default. None if the backend could not be asked.
_found_default: ContextVar[bool | None] = ContextVar("warlock_cache_found", default=None)


class Operation(NamedTuple):
    name: str
    key: str | None
    hit: bool | None
    backend: str
    error: str | None


def _note(timeline: Timeline, call: Call) -> None:
    outcomes = _outcomes(call)
    _found_default.set(None)
    error = call.error and type(call.error).__name__
    for key, hit in outcomes:
        if timeline.admits("cache"):
            operation = Operation(call.name, text_of(key), hit, type(call.owner).__name__, error or None)
            timeline.add("cache", call.started_at, call.seconds / len(outcomes), operation)


def _outcomes(call: Call) -> list[tuple[object, bool | None]]:
    """Each key, and whether a read found it."""
    if call.name in _MANY_KEYS:
        keys = call.argument(0, _MANY_KEYS[call.name])
        found = call.result if call.name == "get_many" and isinstance(call.result, dict) else None
        if not issubclass(type(keys), _COLLECTIONS):  # An iterator is used up, so only the hits are known.
            return [(key, True) for key in found or ()] or [(None, None)]
        return [(key, None if found is None else key in found) for key in keys]
    hit = None
    if call.name == "get":
        hit = _was_found(call.result, call.argument(1, "default"))
    elif call.name == "has_key":
        hit = call.result is True
    return [(call.argument(0, "key"), None if call.error else hit)]


def _was_found(result: object, default: object) -> bool | None:
    """A default such as 0 or False may be what was stored. None is taken for a miss, as the app takes it."""
    if result is not default:
        return True
    found = _found_default.get()
    return False if found is None and (default is None or type(default) is object) else found


def _tell_hits_apart(get: Callable[..., Any]) -> Callable[..., Any]:
    """A stored None looks like a miss, unless the backend is asked with a default of our own."""

    @functools.wraps(get)
    def wrapper(self: Any, key: Any, default: Any = None, version: Any = None) -> Any:
        if active_timeline() is None:
            return get(self, key, default, version)
        value = get(self, key, _ABSENT, version)
        _found_default.set(value is default)
        return default if value is _ABSENT else value

    return wrapper


def _refine(method: Callable[..., Any]) -> Callable[..., Any]:
    # Only Django's own backends are known to do nothing with the default but return it.
    is_own_get = method.__name__ == "get" and method.__module__.startswith("django.core.cache.")
    return _tell_hits_apart(method) if is_own_get else method


def attach() -> None:
    watch_backends(BaseCache, dict.fromkeys((*_ONE_KEY, *_MANY_KEYS, "clear"), _note), within=_refine)
