"""Carries one request upstream and its response back, a chunk at a time."""

import asyncio
import json
from typing import Any

import h11

from devtools.cli.proxy.connection import Connection
from devtools.cli.proxy.recording import Recording
from devtools.cli.proxy.upload import Upload
from devtools.cli.proxy.upstream import Headers, Upstream, end_to_end
from traces.masking import mask_text
from traces.safety import hint, report


class UpstreamError(Exception):
    """The upstream could not be reached, or broke off."""


class Relay:
    """`request` is the Twisted request, for which this is the producer."""

    def __init__(self, request: Any, upstream: Upstream, headers: Headers) -> None:
        self._request, self._upstream, self._headers = request, upstream, headers
        self._recording = Recording(request.method.decode(), upstream.url + request.uri.decode(), headers)
        self._upload = Upload(request.transport)
        self._writable = asyncio.Event()
        self._writable.set()
        self._task = asyncio.create_task(self._run())

    def upload(self, chunk: bytes) -> None:
        self._upload.add(chunk)
        self._recording.upload(chunk)

    def uploaded(self) -> None:
        self._upload.end()
        asyncio.get_running_loop().call_soon(self._record_upload)  # once the last of it has gone upstream

    def _record_upload(self) -> None:
        if self._upload.has_ended:
            self._recording.uploaded()

    def client_left(self) -> None:
        self._record_upload()
        self._recording.client_left()
        self._task.cancel()

    def pauseProducing(self) -> None:
        self._writable.clear()

    def resumeProducing(self) -> None:
        self._writable.set()

    stopProducing = client_left

    async def _run(self) -> None:
        request = self._request
        request.registerProducer(self, streaming=True)
        try:
            connection = await self._upstream.connect()
            try:
                await self._forward(connection)
            finally:
                self._upstream.release(connection)
        except Exception as error:
            failure = self._explain(error)
            await self._end_upload()
            self._recording.finish("error", failure)
            if request.startedWriting:
                request.loseConnection()  # The client sees the same cut.
                return
            write_error(request, 502, f"Warlock's proxy: {failure}")
        self._recording.finish("eof")
        request.unregisterProducer()
        request.finish()

    async def _forward(self, connection: Connection) -> None:
        request = self._request
        head = self._upstream.head(request.method, request.uri, self._headers)
        response = await connection.request(head, self._upload)
        # Twisted cannot answer before a request has ended, even if the upstream has.
        connection.stop_uploading()
        await self._end_upload()
        headers = response.headers.raw_items()
        self._recording.respond(response.status_code, headers)
        request.setResponseCode(response.status_code, response.reason)
        for name, value in end_to_end(headers):
            request.responseHeaders.addRawHeader(name, value)
        request.write(b"")
        async for chunk in connection.chunks():
            request.write(chunk)
            self._flush()
            self._recording.feed(chunk)
            await self._writable.wait()

    async def _end_upload(self) -> None:
        await self._upload.discard()
        self._record_upload()

    def _flush(self) -> None:
        """Twisted would wait for the loop's next turn. If this write fails, it meets the same error then."""
        if not (transport := self._request.transport).disconnecting:
            transport.doWrite()

    def _explain(self, error: Exception) -> UpstreamError:
        if isinstance(error, h11.LocalProtocolError):  # Its message may quote a header, and so a key.
            return UpstreamError("The request is not valid HTTP, and was not sent.")
        if not isinstance(error, OSError | h11.RemoteProtocolError):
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
