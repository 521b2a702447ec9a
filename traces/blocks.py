"""`traces.run` and `traces.tool`: spans around the app's own code."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from typing import Any, Protocol, TypeVar, cast, overload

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
            span.end(error)
            if span.holds(inner):  # A generator may be closed from another context.
                current_span.set(outer)

    async def __aenter__(self) -> SpanHandle:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.__exit__(kind, error, traceback)

    def __call__(self, function: F) -> F:
        name = self._name or getattr(function, "__name__", None)
        if self._type == "tool" and isinstance(name, str):
            note_tool_origin(name, text_of((self._options["attributes"] or {}).get("origin")) or "builtin")
        block = functools.partial(Block, name, self._type, **self._options)
        if inspect.isasyncgenfunction(function):
            wrap: Callable[..., Any] = _wrap_async_generator
        elif inspect.isgeneratorfunction(function):
            wrap = _wrap_generator
        else:
            wrap = _wrap_coroutine if inspect.iscoroutinefunction(function) else _wrap_function
        return cast(F, functools.wraps(function)(wrap(function, block)))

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
    if callable(name):
        return tool()(name)
    return Block(name, "tool", attributes={"origin": origin} | ({"callId": call_id} if call_id else {}))


def _wrap_function(function: Callable[..., Any], block: Callable[[], Block]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with block():
            return function(*args, **kwargs)

    return wrapper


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
