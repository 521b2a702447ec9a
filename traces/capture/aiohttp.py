"""aiohttp, which google-genai and aiobotocore send through."""

import functools
from collections.abc import Awaitable
from types import ModuleType
from typing import Any

from traces.callsite import is_in_sdk
from traces.capture.copying import stopped_by
from traces.capture.exchange import Exchange
from traces.capture.sending import Hook, bytes_of, in_flight, mark_broken, note_response, watch

# By the id of the response's reader, which has no room for an attribute.
_exchanges: dict[int, Exchange] = {}


def attach(module: ModuleType) -> None:
    follow = functools.partial(_follow, module.StreamReader, _copying(module))
    watch(module.ClientSession, "_request", Hook("aiohttp", _describe, follow, module.ClientResponseError))
    build = module.ClientRequest.__init__

    # Only here is a `json=` argument bytes. Serialising it a second time would run the app's code again.
    @functools.wraps(build)
    def build_and_open(request: Any, *args: Any, **kwargs: Any) -> None:
        build(request, *args, **kwargs)
        if (exchange := in_flight.get()) and exchange.endpoint:
            try:
                exchange.open(list(request.headers.items()), bytes_of(getattr(request.body, "_value", None)))
            except Exception as error:
                mark_broken("aiohttp", error)

    module.ClientRequest.__init__ = build_and_open


def _describe(session: Any, method: str, str_or_url: Any, *_: Any, **__: Any) -> tuple[str, str, None]:
    url = str(str_or_url)
    if not url.startswith(("http://", "https://")):
        url = str(session._build_url(str_or_url))
    return method.upper(), url, None


def _follow(plain: type, copying: type, exchange: Exchange, response: Any) -> None:
    encoding = response.headers.get("content-encoding")
    reader = response.content
    note_response(exchange, response.status, response.headers, decoded=bool(encoding) and _inflates(reader))
    if exchange.endpoint is None:
        return
    # One of the app's middlewares may have read the body already.
    for chunk in [response._body] if response._body else getattr(reader, "_buffer", ()):
        exchange.feed(chunk)
    if reader.is_eof():
        exchange.finish("eof")
    elif error := reader.exception():
        exchange.finish("error", error)
    elif type(reader) is plain:
        # The parser already holds this reader, so it can't be replaced by another.
        _exchanges[id(reader)], exchange.unread = exchange, True
        reader.__class__ = copying
    else:
        raise TypeError(f"A response's content is a {type(reader).__name__}.")


def _inflates(reader: Any) -> bool:
    """aiohttp decompresses before the reader sees the bytes, unless the app has asked it not to."""
    return getattr(reader, "total_compressed_bytes", 0) is not None


def _copying(module: ModuleType) -> type:
    base = module.StreamReader
    feed_data, wait = base.feed_data, base._wait

    class StreamReader(base):  # type: ignore[misc, valid-type]
        __slots__ = ()

        def feed_data(self, data: bytes, *args: Any, **kwargs: Any) -> Any:
            _exchanges[id(self)].feed(data)
            return feed_data(self, data, *args, **kwargs)

        def feed_eof(self) -> None:
            _exchanges[id(self)].finish("eof")
            super().feed_eof()

        def set_exception(self, error: BaseException, *args: Any, **kwargs: Any) -> None:
            if type(error) is module.ClientConnectionError:  # how a response that the app let go of is marked
                _exchanges[id(self)].finish("closed")
            elif getattr(self, "_waiter", None) is None:  # Else `_wait` raises it, under the SDK's frame.
                _exchanges[id(self)].finish("error", error)
            super().set_exception(error, *args, **kwargs)

        def _wait(self, *args: Any, **kwargs: Any) -> Any:
            return _wait(wait(self, *args, **kwargs), _exchanges[id(self)])

        def __del__(self) -> None:
            self.__class__ = base  # Another finalizer in the same garbage cycle may still use it.
            _exchanges.pop(id(self)).finish("dropped")

    return StreamReader


async def _wait(for_data: Awaitable[None], exchange: Exchange) -> None:
    exchange.unread = False
    try:
        await for_data
    except BaseException as error:
        # An app may give up on one read and try again, but an SDK's stream is over, closed or not.
        if isinstance(error, Exception) or is_in_sdk():
            stopped_by(error, exchange)
        raise
    finally:
        exchange.unread = True
