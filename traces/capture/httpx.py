"""httpx and httpx2, which most providers' SDKs send through."""

import functools
from collections.abc import AsyncIterator, Iterator
from types import ModuleType
from typing import Any

from traces.capture.copying import AsyncCopied, copied
from traces.capture.exchange import Exchange, ReadRequest
from traces.capture.sending import Hook, bytes_of, note_response, watch


class _Tee:
    """Stands in for a response's byte stream."""

    def __init__(self, stream: Any, exchange: Exchange) -> None:
        self._warlock_stream, self._warlock_exchange = stream, exchange
        exchange.unread = True

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_warlock_stream"), name)

    def __del__(self) -> None:
        self._warlock_exchange.finish("dropped")


class _SyncTee(_Tee):
    def __iter__(self) -> Iterator[bytes]:
        return copied(self._warlock_stream, self._warlock_exchange)

    def close(self) -> None:
        self._warlock_exchange.finish("closed")
        self._warlock_stream.close()


class _AsyncTee(_Tee):
    def __aiter__(self) -> AsyncIterator[bytes]:
        return AsyncCopied(aiter(self._warlock_stream), self._warlock_exchange)

    async def aclose(self) -> None:
        self._warlock_exchange.finish("closed")
        await self._warlock_stream.aclose()


def attach(module: ModuleType) -> None:
    # `send` is left alone: the openai package buffers differently if it finds that wrapped.
    for client, stream, tee in (
        (module.Client, module.SyncByteStream, _SyncTee),
        (module.AsyncClient, module.AsyncByteStream, _AsyncTee),
    ):
        follow = functools.partial(_follow, type("Tee", (tee, stream), {}))
        watch(client, "_send_single_request", Hook(module.__name__, _describe, follow))


def _describe(client: object, request: Any, *_: Any, **__: Any) -> tuple[str, str, ReadRequest]:
    return request.method, str(request.url), lambda: (request.headers.raw, _body_of(request))


def _body_of(request: Any) -> bytes:
    """After a redirect, only the stream holds the bytes."""
    return bytes_of(getattr(request, "_content", None) or getattr(request.stream, "_stream", None))


def _follow(tee: type[_Tee], exchange: Exchange, response: Any) -> None:
    # A mock transport's response may arrive read, and so decompressed.
    content = getattr(response, "_content", None)
    note_response(exchange, response.status_code, response.headers, decoded=content is not None)
    if exchange.endpoint is None:
        return
    if content is None:
        response.stream = tee(response.stream, exchange)
    else:
        exchange.feed(content)
        exchange.finish("eof")
