"""httpx and httpx2, which most providers' SDKs send through."""

import functools
from collections.abc import AsyncIterator, Callable, Iterator
from types import ModuleType
from typing import Any

from traces.capture.exchange import Exchange, Headers
from traces.capture.sending import watch


class _Tee:
    """Passes a response's byte stream through, and copies each chunk."""

    def __init__(self, stream: Any, exchange: Exchange) -> None:
        self._warlock_stream, self._warlock_exchange = stream, exchange

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_warlock_stream"), name)

    def __enter__(self) -> Callable[[bytes], None]:
        return self._warlock_exchange.feed

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or kind is GeneratorExit:
            self._warlock_exchange.finish("closed" if error else "eof")
        else:
            self._warlock_exchange.finish("error", error)

    def __del__(self) -> None:
        self._warlock_exchange.finish("dropped")


class _SyncTee(_Tee):
    def __iter__(self) -> Iterator[bytes]:
        with self as feed:
            for chunk in self._warlock_stream:
                feed(chunk)
                yield chunk

    def close(self) -> None:
        self._warlock_exchange.finish("closed")
        self._warlock_stream.close()


class _AsyncTee(_Tee):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._warlock_stream)
        try:
            with self as feed:
                async for chunk in chunks:
                    feed(chunk)
                    yield chunk
        except GeneratorExit:
            await chunks.aclose()
            raise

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
        watch(client, "_send_single_request", _describe, follow)


def _describe(client: object, request: Any) -> tuple[str, str, Callable[[], tuple[Headers, bytes]]]:
    # A body that the app streams has no `_content`, and reading it here would use it up.
    return request.method, str(request.url), lambda: (request.headers.raw, getattr(request, "_content", b""))


def _follow(tee: type[_Tee], exchange: Exchange, response: Any) -> None:
    headers, content = response.headers, getattr(response, "_content", None)
    # A mock transport's response may arrive read, and so decompressed.
    encoding = headers.get("content-encoding", "") if content is None else ""
    exchange.respond(response.status_code, headers.get("content-type", ""), encoding)
    if exchange.endpoint is None:
        return
    if content is None:
        response.stream = tee(response.stream, exchange)
    else:
        exchange.feed(content)
        exchange.finish("eof")
