"""Keeps a request's recording active for as long as its response streams."""

import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from django.http import FileResponse, StreamingHttpResponse

from devtools.copies.http import Body
from devtools.recording import Recording
from traces.context import Scope, current_scope


class _Stream:
    """It holds no reference to the response, so that an abandoned generator is still finalized at once."""

    def __init__(self, recording: Recording, chunks: Any, body: Body, charset: str) -> None:
        self._recording, self._chunks, self._body, self._charset = recording, chunks, body, charset
        self._outer: Scope | None = None

    def __enter__(self) -> None:
        self._outer = current_scope.get()
        current_scope.set(self._recording)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        current_scope.set(self._outer)
        if error is not None:
            self._recording.finish(None if isinstance(error, StopIteration | StopAsyncIteration) else error)

    def closed(self) -> None:
        current_scope.set(self._outer)
        self.__del__()

    def __del__(self) -> None:
        self._recording.finish(outcome="cancelled")

    def _copied(self, chunk: Any) -> Any:
        kind = type(chunk)
        if issubclass(kind, bytes | memoryview):
            self._body.feed(bytes(chunk))
        elif issubclass(kind, str | int | float):
            self._body.feed(str(chunk).encode(self._charset, "replace"))
        return chunk


class _SyncStream(_Stream):
    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        with self:
            return self._copied(next(self._chunks))


class _AsyncStream(_Stream):
    def __aiter__(self) -> AsyncIterator[Any]:
        return self

    async def __anext__(self) -> Any:
        with self:
            return self._copied(await anext(self._chunks))


def follow(recording: Recording, response: StreamingHttpResponse) -> bool:
    """Finish the recording when the response ends. False for a file that is left for the server to send."""
    fields = vars(response)
    if "_iterator" not in fields or fields.get("file_to_stream") is not None:
        return False
    assert recording.http
    # A file that a middleware compresses becomes a stream, and is still kept as a size alone.
    body = Body(limit=0) if isinstance(response, FileResponse) else Body()
    recording.http.response_body, recording.http.responded_at = body, time.time()
    kind = _AsyncStream if response.is_async else _SyncStream
    fields["_iterator"] = stream = kind(recording, fields["_iterator"], body, response.charset)
    # Closing the response closes the app's generator, whose `finally` may still query or log.
    fields["_resource_closers"][:] = [stream.__enter__, *fields["_resource_closers"], stream.closed]
    recording.show_while_open()
    return True
