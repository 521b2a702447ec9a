"""Copies a response's chunks on their way to the app."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from typing import Any

from traces.capture.exchange import Exchange


def copied(chunks: Iterable[bytes], exchange: Exchange) -> Iterator[bytes]:
    feed = exchange.feed
    exchange.unread = False
    try:
        for chunk in chunks:
            feed(chunk)
            exchange.unread = True
            yield chunk
            exchange.unread = False
    except BaseException as error:
        stopped_by(error, exchange)
        raise
    exchange.finish("eof")


def stopped_by(error: BaseException, exchange: Exchange) -> None:
    if isinstance(error, StopAsyncIteration):
        exchange.finish("eof")
    elif isinstance(error, GeneratorExit):
        exchange.finish("closed")
    else:
        exchange.finish("error", error)


class AsyncCopied(AsyncGenerator[bytes, None]):
    """Not a real generator: the event loop would finalize it too, and race with the one that it wraps."""

    def __init__(self, chunks: Any, exchange: Exchange) -> None:
        self._chunks, self._next, self._exchange = chunks, chunks.__anext__, exchange

    async def __anext__(self) -> bytes:
        exchange = self._exchange
        exchange.unread = False
        try:
            chunk: bytes = await self._next()
        except BaseException as error:
            stopped_by(error, exchange)
            raise
        exchange.feed(chunk)
        exchange.unread = True
        return chunk

    def asend(self, value: None) -> Any:
        return self.__anext__()

    def athrow(self, *args: Any) -> Any:
        return self._chunks.athrow(*args)

    async def aclose(self) -> None:
        self._exchange.finish("closed")
        if isinstance(self._chunks, AsyncGenerator):
            await self._chunks.aclose()

    def __del__(self) -> None:
        self._exchange.finish("closed")
