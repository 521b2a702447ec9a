"""Wraps an HTTP client's send method, sync or async, without changing what it returns or raises."""

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from urllib.parse import unquote

from django.conf import settings

from traces.capture.exchange import Exchange, Headers, begin
from traces.safety import guard

# From the method's arguments: the HTTP method, the URL, and a way to read the headers and body.
Describe = Callable[..., tuple[str, str, Callable[[], tuple[Headers, bytes]]]]
# Calls the exchange's `respond`, and arranges for `feed` and `finish` if it has an endpoint.
Follow = Callable[[Exchange, Any], None]

_sending: ContextVar[Exchange | None] = ContextVar("warlock_sending", default=None)


class _Send:
    """The bookkeeping around one send."""

    exchange: Exchange | None = None

    def __init__(self, describe: Describe, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        with guard("watching an HTTP request"):
            method, url, read_request = describe(*args, **kwargs)
            self._outer = _sending.get()
            if not self._is_nested(url):
                self.exchange = begin(method, url, read_request)

    def _is_nested(self, url: str) -> bool:
        """One client may send through another, as httpx does through aiohttp."""
        outer = self._outer
        if outer is None or outer.http_status is not None or outer.ending is not None:
            return False
        return _without_query(url) == _without_query(outer.url)

    def __enter__(self) -> "_Send":
        if self.exchange:
            _sending.set(self.exchange)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.exchange:
            _sending.set(self._outer)
            if error is not None:
                self.exchange.finish("error", error)

    def received(self, response: Any, follow: Follow) -> Any:
        if self.exchange:
            with guard("watching an HTTP response"):
                follow(self.exchange, response)
            if self.exchange.endpoint is None:
                self.exchange.finish("eof")
        return response


def _without_query(url: str) -> str:
    return unquote(url.partition("?")[0])


def watch(owner: type, name: str, describe: Describe, follow: Follow) -> None:
    """Hook `owner.name`, once."""
    send = getattr(owner, name)
    if getattr(send, "watched_by_warlock", False):
        return

    def send_sync(*args: Any, **kwargs: Any) -> Any:
        if not settings.DEBUG:
            return send(*args, **kwargs)
        with _Send(describe, args, kwargs) as sending:
            return sending.received(send(*args, **kwargs), follow)

    async def send_async(*args: Any, **kwargs: Any) -> Any:
        if not settings.DEBUG:
            return await send(*args, **kwargs)
        with _Send(describe, args, kwargs) as sending:
            return sending.received(await send(*args, **kwargs), follow)

    wrapper: Any = functools.wraps(send)(send_async if inspect.iscoroutinefunction(send) else send_sync)
    wrapper.watched_by_warlock = True
    setattr(owner, name, wrapper)
