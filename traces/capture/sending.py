"""Wraps an HTTP client's send method, sync or async, without changing what it returns or raises."""

import functools
import inspect
import io
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.conf import settings

from traces.capture.exchange import Exchange, ReadRequest, begin
from traces.safety import broken_hooks, report

# From the method's arguments: the HTTP method, the URL, and a way to read the headers and body.
Describe = Callable[..., tuple[str, str, ReadRequest | None]]
# Calls the exchange's `respond`, and arranges for `feed` and `finish` if it has an endpoint.
Follow = Callable[[Exchange, Any], None]


class Hook(NamedTuple):
    library: str
    describe: Describe
    follow: Follow
    status_error: type[Any] | None = None  # raised in place of a response, with its `status`


# The request that this thread or task is sending.
in_flight: ContextVar[Exchange | None] = ContextVar("warlock_in_flight", default=None)


class _Send:
    """The bookkeeping around one send."""

    exchange: Exchange | None = None
    _fault: Exception | None = None

    def __init__(self, hook: Hook, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._hook, self._outer = hook, in_flight.get()
        try:
            method, url, read_request = hook.describe(*args, **kwargs)
            if self._outer is None or not _is_relayed(self._outer, url, read_request):
                self.exchange = begin(method, url, read_request)
        except Exception as error:  # The arguments may be at fault, in which case the send will say so.
            self._fault = error

    def __enter__(self) -> "_Send":
        if self.exchange:
            in_flight.set(self.exchange)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.exchange:
            in_flight.set(self._outer)
            if kind is not None and kind is self._hook.status_error and getattr(error, "status", 0) >= 400:
                self.exchange.respond(error.status, "", "")  # type: ignore[union-attr]
            if error is not None:
                self.exchange.finish("error", error)
        elif self._fault:
            if error is None:
                mark_broken(self._hook.library, self._fault)
            self._fault = None

    def received(self, response: Any) -> Any:
        if exchange := self.exchange:
            try:
                self._hook.follow(exchange, response)
            except Exception as error:
                mark_broken(self._hook.library, error)
                exchange.finish("lost")
            if exchange.endpoint is None:
                exchange.finish("eof")
        return response


def _is_relayed(outer: Exchange, url: str, read_request: ReadRequest | None) -> bool:
    """One client may send through another, as httpx does through aiohttp."""
    if outer.http_status is not None or outer.ending is not None:
        return False
    if unquote(url.partition("?")[0]) == unquote(outer.url.partition("?")[0]):
        return True
    return bool(outer.body and read_request and read_request()[1] == outer.body)


def mark_broken(library: str, error: Exception) -> None:
    """Note that a library no longer has the shape that its hook expects."""
    broken_hooks.setdefault(library, f"{type(error).__name__}: {error}")
    report(f"the hook for {library}", error)


def bytes_of(body: Any) -> bytes:
    """A request's body, or nothing if it is a file or a generator, which reading would use up."""
    kind = type(body)
    if kind is io.BytesIO:
        return bytes(body.getvalue()[body.tell() :])
    if issubclass(kind, str):
        return str.encode(body, errors="replace")
    return bytes(body) if kind in (bytes, bytearray, memoryview) else b""


def note_response(exchange: Exchange, status: int, headers: Any, *, decoded: bool = False) -> None:
    encoding = "" if decoded else headers.get("content-encoding", "")
    exchange.respond(status, headers.get("content-type", ""), encoding)


def watch(owner: type, name: str, hook: Hook) -> None:
    """Hook `owner.name`, once."""
    send = getattr(owner, name)
    if getattr(send, "watched_by_warlock", False):
        return

    def send_sync(*args: Any, **kwargs: Any) -> Any:
        if not settings.DEBUG:
            return send(*args, **kwargs)
        with _Send(hook, args, kwargs) as sending:
            return sending.received(send(*args, **kwargs))

    async def send_async(*args: Any, **kwargs: Any) -> Any:
        if not settings.DEBUG:
            return await send(*args, **kwargs)
        with _Send(hook, args, kwargs) as sending:
            return sending.received(await send(*args, **kwargs))

    # Another tracer's wrapper may be a plain function that returns the coroutine.
    is_async = inspect.iscoroutinefunction(send) or inspect.iscoroutinefunction(inspect.unwrap(send))
    wrapper: Any = functools.wraps(send)(send_async if is_async else send_sync)
    wrapper.watched_by_warlock = True
    setattr(owner, name, wrapper)
