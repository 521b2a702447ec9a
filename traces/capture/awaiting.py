"""Finds the app's line for a task that has none on its own stack, such as an SDK's coroutine in `gather`."""

import asyncio
import contextlib
import functools
import gc
import sys
from collections.abc import Iterator
from types import AsyncGeneratorType, BuiltinMethodType, CoroutineType, FrameType, FunctionType, MethodType
from typing import Any

from traces.callsite import CallSite, is_app_file, site_of

MAX_HOPS = 8

# Awaiting a generator's next step goes through one of these. Only the garbage collector is told what it holds.
_STEPS = ("async_generator_asend", "async_generator_athrow", "anext_awaitable", "coroutine_wrapper")


def awaiting_site() -> CallSite | None:
    """The line that is waiting for the current task, if one is."""
    try:
        future: Any = asyncio.current_task()
    except RuntimeError:
        return None
    seen = [future]
    while future is not None and len(seen) < MAX_HOPS:
        callbacks = [callback for callback, _ in getattr(future, "_callbacks", None) or ()]
        if any(getattr(callback, "__name__", "") == "_run_until_complete_cb" for callback in callbacks):
            return _first_in_app(_stack())
        waiters = (held for callback in callbacks for held in _held_by(callback))
        future = next((w for w in waiters if issubclass(type(w), asyncio.Future) and w not in seen), None)
        if isinstance(future, asyncio.Task) and (site := _first_in_app(_suspended_frames(future))):
            return site
        seen.append(future)
    return None


def _held_by(callback: Any) -> Iterator[object]:
    """What one of asyncio's own callbacks will wake. The app's callbacks prove nothing."""
    kind = type(callback)
    if kind in (BuiltinMethodType, MethodType):
        if "wakeup" in callback.__name__:
            yield callback.__self__
    elif kind is functools.partial:
        if _is_asyncios(callback.func):
            yield from callback.args
    elif _is_asyncios(callback):
        for cell in callback.__closure__ or ():
            with contextlib.suppress(ValueError):  # an empty cell
                yield cell.cell_contents


def _is_asyncios(function: object) -> bool:
    return type(function) is FunctionType and function.__module__ == "asyncio.tasks"


def _suspended_frames(task: "asyncio.Task[Any]") -> Iterator[FrameType]:
    """Innermost first."""
    frames: list[FrameType | None] = []
    awaited: object = task.get_coro()
    while True:
        if type(awaited) is CoroutineType:
            frames.append(awaited.cr_frame)
            awaited = awaited.cr_await
        elif type(awaited) is AsyncGeneratorType:
            frames.append(awaited.ag_frame)
            awaited = awaited.ag_await
        elif type(awaited).__name__ in _STEPS and type(awaited).__module__ == "builtins":
            awaited = gc.get_referents(awaited)[0]
        else:
            return filter(None, reversed(frames))


def _stack() -> Iterator[FrameType]:
    frame = sys._getframe().f_back
    while frame is not None:
        yield frame
        frame = frame.f_back


def _first_in_app(frames: Iterator[FrameType]) -> CallSite | None:
    return next((site_of(frame) for frame in frames if is_app_file(frame.f_code.co_filename)), None)
