"""Reads an upload under any server, whatever the host's `DATA_UPLOAD_MAX_MEMORY_SIZE`."""

from typing import Any

from django.core.handlers.wsgi import LimitedStream
from django.http import HttpRequest

_MAX_LINE = 1024


def read_body(request: HttpRequest, limit: int) -> bytes:
    """The first `limit` bytes. Raises `OSError` or `ValueError` if the body breaks off."""
    stream = request.META.get("wsgi.input")
    if stream is None or "chunked" not in request.headers.get("Transfer-Encoding", "").lower():
        return request.read(limit)
    # Under WSGI, Django takes a body that has no Content-Length for an empty one. Node's are such.
    if isinstance(stream, LimitedStream):
        return _read_chunks(stream, limit)
    return bytes(stream.read(limit))


def _read_chunks(stream: Any, limit: int) -> bytes:
    """`runserver` leaves the chunks' framing in, behind a stream that it limits to no bytes at all."""
    body = bytearray()
    while size := int(stream._readline(_MAX_LINE).partition(b";")[0], 16):
        if size < 0:
            raise ValueError("A chunk's size is negative.")
        body += stream._read(min(size, limit - len(body)))
        if len(body) >= limit:
            return bytes(body)
        stream._readline(_MAX_LINE)
    while stream._readline(_MAX_LINE).strip():  # trailers
        pass
    return bytes(body)
