"""Carries one request upstream and its response back, a chunk at a time."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from devtools.cli.proxy.recording import Recording
from devtools.cli.proxy.upstream import ERRORS, Headers, Upstream, end_to_end
from traces.masking import mask_text
from traces.safety import hint, report

# Chunks of up to 64 KB that the upstream has not taken yet, before the client is made to wait.
MAX_WAITING_CHUNKS = 32


class UpstreamError(Exception):
    """The upstream could not be reached, or broke off."""


class Relay:
    """`request` is the Twisted request, for which this is the producer."""

    def __init__(self, request: Any, upstream: Upstream, headers: Headers, has_body: bool) -> None:
        self._request, self._upstream = request, upstream
        self._recording = Recording(request.method.decode(), upstream.url + request.uri.decode(), headers)
        self._chunks: asyncio.Queue[bytes] = asyncio.Queue()  # An empty one ends the upload.
        self._is_uploading = True
        self._writable = asyncio.Event()
        self._writable.set()
        self._task = asyncio.create_task(self._run(headers, has_body))

    def upload(self, chunk: bytes) -> None:
        if chunk:
            self._recording.upload(chunk)
            self._chunks.put_nowait(chunk)
        if self._chunks.qsize() >= MAX_WAITING_CHUNKS:
            self._request.transport.pauseProducing()

    def uploaded(self) -> None:
        self._chunks.put_nowait(b"")
        self._recording.uploaded()

    def client_left(self) -> None:
        self._recording.client_left()
        self._task.cancel()

    def pauseProducing(self) -> None:
        self._writable.clear()

    def resumeProducing(self) -> None:
        self._writable.set()

    stopProducing = client_left

    async def _run(self, headers: Headers, has_body: bool) -> None:
        request = self._request
        request.registerProducer(self, streaming=True)
        try:
            await self._forward(headers, has_body)
        except Exception as error:
            failure = self._explain(error)
            await self._discard_upload()
            self._recording.finish("error", failure)
            if request.startedWriting:
                request.loseConnection()  # The client sees the same cut.
                return
            write_error(request, 502, f"Warlock's proxy: {failure}")
        self._recording.finish("eof")
        request.unregisterProducer()
        request.finish()

    async def _forward(self, headers: Headers, has_body: bool) -> None:
        request, body = self._request, self._body() if has_body else None
        async with self._upstream.send(request.method, request.uri, headers, body) as response:
            await self._discard_upload()
            self._recording.respond(response.status, response.headers)
            request.setResponseCode(response.status, response.extensions["reason_phrase"])
            for name, value in end_to_end(response.headers):
                request.responseHeaders.addRawHeader(name, value)
            request.write(b"")
            async for chunk in response.aiter_stream():
                request.write(chunk)
                self._recording.feed(chunk)
                await self._writable.wait()

    async def _body(self) -> AsyncIterator[bytes]:
        while self._is_uploading:
            if self._chunks.empty():
                self._request.transport.resumeProducing()
            if chunk := await self._chunks.get():
                yield chunk
            else:
                self._is_uploading = False

    async def _discard_upload(self) -> None:
        """Twisted cannot answer before a request has ended, even if the upstream has."""
        async for _ in self._body():
            pass

    def _explain(self, error: Exception) -> UpstreamError:
        if not isinstance(error, ERRORS):
            report("the proxy", error)
        what = "broke off its answer" if self._request.startedWriting else "cannot be reached"
        message = mask_text(
            f"The upstream {self._upstream.url} {what} ({str(error) or type(error).__name__})."
        )
        hint(message)
        return UpstreamError(message)


def write_error(request: Any, status: int, message: str) -> None:
    """In a shape from which the providers' SDKs show the message."""
    body = json.dumps({"type": "error", "error": {"type": "proxy_error", "message": message}})
    write_whole(request, status, {"Content-Type": "application/json"}, body.encode())


def write_whole(request: Any, status: int, headers: dict[str, str], body: bytes) -> None:
    request.setResponseCode(status)
    for name, value in (headers | {"Content-Length": str(len(body))}).items():
        request.setHeader(name, value)
    request.write(body)
