"""Wraps the methods of Django's pluggable backends, whichever the app uses."""

import functools
import inspect
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from devtools.timeline import Timeline, active_timeline
from traces.capture.subclasses import for_each_subclass
from traces.safety import guard, guarded


class Call(NamedTuple):
    """A finished call of a watched method. It holds the host's objects, so it must not be kept."""

    name: str
    owner: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: Any
    error: BaseException | None
    started_at: float
    seconds: float

    def argument(self, position: int, name: str) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name)


Note = Callable[[Timeline, Call], None]
Method = Callable[..., Any]
Wrap = Callable[[Method], Method]


def _as_it_is(method: Method) -> Method:
    return method


def watch_backends(
    base: type, notes: Mapping[str, Note], *, within: Wrap = _as_it_is, around: Wrap = _as_it_is
) -> None:
    """Note each outermost call of these methods, in `base` and in every subclass, present or future.

    `within` may change what a method returns to its note, and `around` what both are given.
    """
    inside: ContextVar[bool] = ContextVar(f"warlock_in_{base.__name__}", default=False)

    @guarded
    def watch(owner: type) -> None:
        for name, note in notes.items():
            method = vars(owner).get(name)
            if inspect.isfunction(method) and getattr(method, "watcher", None) is not method:
                wrapper: Any = around(_watched(name, within(method), note, inside))
                wrapper.watcher = wrapper
                setattr(owner, name, wrapper)

    watch(base)
    for_each_subclass(base, watch)


def _watched(name: str, method: Method, note: Note, inside: ContextVar[bool]) -> Method:
    @functools.wraps(method)
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        timeline = active_timeline()
        if timeline is None or inside.get():
            return method(self, *args, **kwargs)
        result = error = None
        token, started_at = inside.set(True), time.time()
        try:
            result = method(self, *args, **kwargs)
        except BaseException as raised:
            error = raised
            raise
        finally:
            seconds = time.time() - started_at
            inside.reset(token)
            with guard(f"watching a backend's {name}"):
                note(timeline, Call(name, self, args, kwargs, result, error, started_at, seconds))
            del error
        return result

    return wrapper
