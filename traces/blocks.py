"""`traces.run` and `traces.tool`: spans around the app's own code."""

import functools
import inspect
import weakref
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Mapping
from types import CoroutineType
from typing import Any, Protocol, TypeVar, cast, overload

from asgiref.sync import iscoroutinefunction

from traces import conf
from traces.context import active_span, current_span, new_id
from traces.safety import guarded
from traces.sections import note_tool_origin
from traces.snapshot import text_of
from traces.spans import Span

F = TypeVar("F", bound=Callable[..., Any])


class SpanHandle(Protocol):
    trace_id: str
    span_id: str


class _Unrecorded:
    """What a block yields while Warlock is off."""

    def __init__(self) -> None:
        self.trace_id, self.span_id = new_id(16), new_id()


class Block:
    """A context manager, sync and async, and a decorator for any kind of function."""

    def __init__(self, name: str | None, type: str, **options: Any) -> None:
        self._name, self._type, self._options = name, type, options
        self._entered: list[tuple[Span | None, Span | None]] = []

    def __enter__(self) -> SpanHandle:
        span = self._start() if conf.capturing() else None
        self._entered.append((span, current_span.get()))
        if span is None:
            return _Unrecorded()
        current_span.set(span)
        return span

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # One block may be open in several tasks at once; each leaves the entry that it made.
        inner = current_span.get()
        entry = next((entry for entry in self._entered[::-1] if entry[0] is inner), None) or self._entered[-1]
        self._entered.remove(entry)
        span, outer = entry
        if span is not None:
            _leave(span, outer, error)

    async def __aenter__(self) -> SpanHandle:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def __call__(self, function: F) -> F:
        if isinstance(function, staticmethod | classmethod):
            return cast(F, type(function)(self(function.__func__)))
        name = self._name or getattr(function, "__name__", None)
        if self._type == "tool" and isinstance(name, str):
            note_tool_origin(name, text_of((self._options["attributes"] or {}).get("origin")) or "builtin")
        block = functools.partial(Block, name, self._type, **self._options)
        return cast(F, functools.wraps(function)(_wrapper_for(function)(function, block)))

    def _leave_to(self, coroutine: Coroutine[Any, Any, Any]) -> Coroutine[Any, Any, Any]:
        """Keep the span open past the block, until the coroutine has ended."""
        span, outer = self._entered[-1]
        if span is None:
            return coroutine
        self._entered[-1] = (None, outer)
        current_span.set(outer)
        rest = _await_in(span, coroutine)
        # A task that is cancelled before its first step runs none of `rest`.
        weakref.finalize(rest, _abandon, span, coroutine).atexit = False
        return rest

    @guarded
    def _start(self) -> Span:
        return Span(self._name or self._type, self._type, active_span(), **self._options)


def run(
    name: str,
    *,
    type: str = "agent",
    session_id: object = None,
    request_id: object = None,
    attributes: Mapping[str, Any] | None = None,
) -> Block:
    """Group the calls and tools inside it as one run. Inside another run it is a child span."""
    return Block(name, type, session_id=session_id, request_id=request_id, attributes=attributes)


@overload
def tool(name: str | None = None, *, origin: str = "builtin", call_id: str | None = None) -> Block: ...
@overload
def tool(name: F) -> F: ...
def tool(name: Any = None, *, origin: str = "builtin", call_id: str | None = None) -> Any:
    """Record a tool's execution. As a decorator, the name defaults to the function's."""
    if callable(name) or isinstance(name, classmethod):
        return tool()(name)
    return Block(name, "tool", attributes={"origin": origin} | ({"callId": call_id} if call_id else {}))


def _wrapper_for(function: Callable[..., Any]) -> Callable[..., Any]:
    called = (function, type(function).__call__)
    if any(map(inspect.isasyncgenfunction, called)):
        return _wrap_async_generator
    if any(map(inspect.isgeneratorfunction, called)):
        return _wrap_generator
    return _wrap_coroutine if any(map(iscoroutinefunction, called)) else _wrap_function


def _wrap_function(function: Callable[..., Any], block: Callable[[], Block]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        timing = block()
        with timing:
            result = function(*args, **kwargs)
            # Another decorator may hide a coroutine function behind a plain one.
            return timing._leave_to(result) if type(result) is CoroutineType else result

    return wrapper


async def _await_in(span: Span, coroutine: Coroutine[Any, Any, Any]) -> Any:
    outer = current_span.get()
    current_span.set(span)
    try:
        result = await coroutine
    except BaseException as error:
        _leave(span, outer, error)
        raise
    _leave(span, outer, None)
    return result


def _leave(span: Span, outer: Span | None, error: BaseException | None) -> None:
    span.end(error)
    if span.holds(current_span.get()):  # A generator or a coroutine may be closed from another context.
        current_span.set(outer)


def _abandon(span: Span, coroutine: Coroutine[Any, Any, Any]) -> None:
    span.end(status="cancelled")
    if inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED:
        coroutine.close()


def _wrap_coroutine(function: Callable[..., Any], block: Callable[[], Block]) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with block():
            return await function(*args, **kwargs)

    return wrapper


class _Suspension:
    """Hands the consumer its own span back for as long as a generator is paused."""

    def __init__(self) -> None:
        self._other = current_span.get()

    def __enter__(self) -> None:
        mine, theirs = current_span.get(), self._other
        self._other = mine
        current_span.set(theirs)

    def __exit__(self, *_: object) -> None:
        self.__enter__()

    def restore(self) -> None:
        current_span.set(self._other)


def _wrap_generator(function: Callable[..., Any], block: Callable[[], Block]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        paused = _Suspension()
        try:
            with block():
                generator = function(*args, **kwargs)
                step, argument = generator.send, None
                while True:
                    try:
                        item = step(argument)
                    except StopIteration as stop:
                        return stop.value
                    try:
                        with paused:
                            step, argument = generator.send, (yield item)
                    except BaseException as error:
                        step, argument = generator.throw, error
        finally:
            paused.restore()

    return wrapper


def _wrap_async_generator(function: Callable[..., Any], block: Callable[[], Block]) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        paused = _Suspension()
        try:
            with block():
                generator = function(*args, **kwargs)
                step, argument = generator.asend, None
                while True:
                    try:
                        item = await step(argument)
                    except StopAsyncIteration:
                        return
                    try:
                        with paused:
                            step, argument = generator.asend, (yield item)
                    except BaseException as error:
                        step, argument = generator.athrow, error
        finally:
            paused.restore()

    return wrapper
