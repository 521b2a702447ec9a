"""Watches a framework's functions without changing what they take, return or raise."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import wrapt

from traces import conf
from traces.capture.subclasses import for_each_subclass
from traces.safety import broken_hooks, report

Marks = dict[ContextVar[Any], Any]


@dataclass
class Watch:
    """What to do about one use of a hooked function."""

    # Hold while the framework's code runs, and never while its caller's does.
    marks: Marks = field(default_factory=dict)
    ended: Callable[[Any, BaseException | None], object] | None = None  # given the result and the error
    saw: Callable[[Any], object] | None = None  # given each item of a stream


class Hook(NamedTuple):
    """`start` takes the function's own arguments.

    `returns` says what outlives the call: an async `context` around the caller's code, a sync `scope` around
    the framework's own, or an async `stream`.
    """

    owner: Any
    name: str
    start: Callable[..., Watch | None]
    returns: Literal["result", "context", "scope", "stream"] = "result"


def on_result(use: Callable[[Any], object]) -> Watch:
    return Watch(ended=lambda result, error: error is None and use(result))


@contextmanager
def marked(marks: Marks) -> Iterator[None]:
    tokens = [variable.set(value) for variable, value in marks.items()]
    try:
        yield
    finally:
        for token in tokens:
            with suppress(ValueError):  # The garbage collector closes a coroutine from any context.
                token.var.reset(token)


def patch(library: str, hooks: Iterable[Hook]) -> None:
    """Apply every hook, or raise and apply none: half of them would start spans that nothing ends."""
    for hook, wrapper in [(hook, _wrap(library, hook)) for hook in hooks]:
        setattr(hook.owner, hook.name, wrapper)


def patch_subclasses(library: str, base: Any, hooks: list[Hook]) -> None:
    """Hook these methods wherever a subclass of `base`, present or future, defines them."""

    def apply(cls: type) -> None:
        own = [hook for hook in hooks if inspect.isfunction(vars(cls).get(hook.name))]
        patch(library, (hook._replace(owner=cls) for hook in own))

    for_each_subclass(base, functools.partial(_attempt, library, apply))


def _attempt(library: str, function: Callable[..., Any] | None, /, *args: Any, **kwargs: Any) -> Any:
    try:
        return function and function(*args, **kwargs)
    except Exception as error:
        broken_hooks.setdefault(library, f"{type(error).__name__}: {error}")
        report(f"the adapter for {library}", error)
        return None


class _Use:
    """Carries out a `Watch`."""

    def __init__(self, library: str, watch: Watch) -> None:
        self._library, self._watch = library, watch

    @contextmanager
    def step(self) -> Iterator[None]:
        try:
            with marked(self._watch.marks):
                yield
        except BaseException as error:
            self.end(None, None if isinstance(error, StopAsyncIteration) else error)
            raise

    def saw(self, item: Any) -> Any:
        _attempt(self._library, self._watch.saw, item)
        return item

    def end(self, result: Any, error: BaseException | None = None) -> Any:
        ended, self._watch.ended = self._watch.ended, None
        _attempt(self._library, ended, result, error)
        return result

    def follow(self, result: Any, returns: str) -> Any:
        if returns == "context":
            return _Context(result, self)
        if returns == "scope":
            return self._scope(result)
        if returns == "stream" and hasattr(result, "__anext__"):
            return _Stream(result, self)
        return self.end(result)

    @contextmanager
    def _scope(self, manager: Any) -> Iterator[Any]:
        with manager as value, marked(self._watch.marks):
            yield value


def _wrap(library: str, hook: Hook) -> Any:
    function = inspect.getattr_static(hook.owner, hook.name)
    if is_of_class := isinstance(function, classmethod):
        function = function.__func__
    if not inspect.isfunction(function):  # A wrapper would bind differently.
        raise TypeError(f"{hook.name} is no longer a plain function")

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Use | None:
        watch = _attempt(library, hook.start, *args, **kwargs) if conf.capturing() else None
        return _Use(library, watch) if watch else None

    def call(*args: Any, **kwargs: Any) -> Any:
        if (use := begin(args, kwargs)) is None:
            return function(*args, **kwargs)
        with use.step():
            result = function(*args, **kwargs)
        return use.follow(result, hook.returns)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if (use := begin(args, kwargs)) is None:
            return await function(*args, **kwargs)
        with use.step():
            result = await function(*args, **kwargs)
        return use.follow(result, hook.returns)

    wrapper: Any = functools.wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)
    return classmethod(wrapper) if is_of_class else wrapper


class _Context:
    """An async context manager, whose body is the caller's code."""

    def __init__(self, manager: Any, use: _Use) -> None:
        self._manager, self._use, self._value = manager, use, None

    async def __aenter__(self) -> Any:
        with self._use.step():
            self._value = await self._manager.__aenter__()
        return self._value

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> Any:
        with self._use.step():
            handled = await self._manager.__aexit__(kind, error, traceback)
        self._use.end(self._value, None if handled else error)
        return handled


class _Stream(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """A proxy, since a second generator would be closed alongside the first when the loop shuts down."""

    def __init__(self, stream: Any, use: _Use) -> None:
        super().__init__(stream)
        self._self_use = use

    def __del__(self) -> None:
        self._self_use.end(None, GeneratorExit())

    def __aiter__(self) -> Any:
        return self

    async def __anext__(self) -> Any:
        with self._self_use.step():
            return self._self_use.saw(await anext(self.__wrapped__))

    @property
    def aclose(self) -> Callable[[], Awaitable[None]]:
        """Callers look for it with `getattr`, so it is missing where the stream's own is."""
        close = self.__wrapped__.aclose

        async def aclose() -> None:
            with self._self_use.step():
                await close()
            self._self_use.end(None, GeneratorExit())

        return aclose
