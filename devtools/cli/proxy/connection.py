"""HTTP/1.1 to the upstream: h11 on asyncio's streams.

A whole HTTP client would add headers, tidy the path, be recorded by Warlock's own hooks, and take over a
millisecond before the first token.
"""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Protocol

import h11

DEFAULT_PORTS = {"http": 80, "https": 443}
KEEP_ALIVE_S = 30.0
MAX_HEADER_BYTES = 128 * 1024
READ_BYTES = 64 * 1024

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def open_streams(host: str, port: int, tls: ssl.SSLContext | None) -> Streams:
    return await asyncio.open_connection(host, port, ssl=tls, happy_eyeballs_delay=0.25)


class Body(Protocol):
    is_finished: bool

    def take(self) -> bytes:
        """What has arrived since the last call, which may be nothing."""

    async def wait(self) -> None:
        """Until there is more to take, or the body has ended."""


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.CLIENT, MAX_HEADER_BYTES)
        self._uploading: asyncio.Task[None] | None = None
        self._idle_since = 0.0

    async def request(self, head: h11.Request, body: Body) -> h11.Response:
        """The upstream may answer before it has the whole body."""
        self._writer.write(self._http.send(head) + self._encode(body))
        if not body.is_finished:
            self._uploading = asyncio.create_task(self._upload(body))
        while not isinstance(event := await self._next_event(), h11.Response):
            pass
        return event

    async def chunks(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next_event(), h11.Data):
            yield bytes(event.data)

    def stop_uploading(self) -> None:
        if self._uploading:
            self._uploading.cancel()

    def recycle(self) -> bool:
        """Make it ready for another request or, if it is not at the end of one, close it."""
        self.stop_uploading()
        if self._http.our_state is self._http.their_state is h11.DONE and not self._http.trailing_data[0]:
            self._http.start_next_cycle()
            self._idle_since = time.monotonic()
            return True
        self.close()
        return False

    def is_stale(self) -> bool:
        has_ended = self._reader.at_eof() or self._writer.is_closing()
        return has_ended or time.monotonic() - self._idle_since > KEEP_ALIVE_S

    def close(self) -> None:
        self._writer.transport.abort()

    def _encode(self, body: Body) -> bytes:
        data = body.take()
        encoded = self._http.send(h11.Data(data)) if data else b""
        return encoded + self._http.send(h11.EndOfMessage()) if body.is_finished else encoded

    async def _upload(self, body: Body) -> None:
        with suppress(OSError):  # The reader meets the same end, after any answer.
            while not body.is_finished:
                await self._writer.drain()
                await body.wait()
                self._writer.write(self._encode(body))

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            data = await self._reader.read(READ_BYTES)
            if not data and self._http.their_state is h11.SEND_RESPONSE:
                raise ConnectionError("it closed the connection without an answer")
            self._http.receive_data(data)
        return event
