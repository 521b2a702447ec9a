"""A request's body, between the client that sends it and the upstream that takes it."""

import asyncio
from typing import Any

MAX_WAITING_BYTES = 1024 * 1024


class Upload:
    """A client that is faster than the upstream is made to wait, through its Twisted `transport`."""

    def __init__(self, transport: Any) -> None:
        self.is_finished = False  # All of it has been taken.
        self._transport = transport
        self._waiting = bytearray()
        self.has_ended = False
        self._news = asyncio.Event()

    def add(self, chunk: bytes) -> None:
        self._waiting += chunk
        self._news.set()
        if len(self._waiting) > MAX_WAITING_BYTES:
            self._transport.pauseProducing()

    def end(self) -> None:
        self.has_ended = True
        self._news.set()

    def take(self) -> bytes:
        data, self._waiting = bytes(self._waiting), bytearray()
        if len(data) > MAX_WAITING_BYTES:
            self._transport.resumeProducing()
        self.is_finished = self.has_ended
        self._news.clear()
        return data

    async def wait(self) -> None:
        await self._news.wait()

    async def discard(self) -> None:
        while not self.is_finished:
            await self.wait()
            self.take()
