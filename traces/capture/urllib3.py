"""requests and botocore, which both hand the app a urllib3 response to read."""

import functools
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from traces.capture.copying import copied, stopped_by
from traces.capture.exchange import Exchange, ReadRequest
from traces.capture.sending import Hook, bytes_of, note_response, watch


def attach(module: ModuleType) -> None:
    library = module.__name__.partition(".")[0]
    owner = module.HTTPAdapter if library == "requests" else module.URLLib3Session
    watch(owner, "send", Hook(library, _describe, _follow))


def _describe(sender: object, request: Any, *_: Any, **__: Any) -> tuple[str, str, ReadRequest]:
    return request.method, request.url, lambda: (list(request.headers.items()), bytes_of(request.body))


def _follow(exchange: Exchange, response: Any) -> None:
    note_response(exchange, response.status_code, response.headers)
    if exchange.endpoint is None:
        return
    if isinstance(response._content, bytes):  # botocore reads all but streams itself
        exchange.feed(response._content)
        exchange.finish("eof")
    else:
        # The object stays the same one, since libraries check its type and its connection refers to it.
        raw = response.raw
        raw._warlock_exchange, exchange.unread = exchange, True
        raw.__class__ = _copying(raw.__class__)


@functools.cache
def _copying(base: Any) -> type:
    class Copying(base):  # type: ignore[misc]
        _warlock_streaming = False

        def stream(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
            return copied(_streamed(self, super().stream, args, kwargs), self._warlock_exchange)

        def read_chunked(self, *args: Any, **kwargs: Any) -> Any:
            if self._warlock_streaming:
                return super().read_chunked(*args, **kwargs)
            return copied(_streamed(self, super().read_chunked, args, kwargs), self._warlock_exchange)

        def read(self, *args: Any, **kwargs: Any) -> Any:
            return _read(self, super().read, args, kwargs, reads_all=True)

        def read1(self, *args: Any, **kwargs: Any) -> Any:
            return _read(self, super().read1, args, kwargs, reads_all=False)

        def close(self) -> None:
            if self._warlock_exchange.unread:  # A read that fails also closes, just before it raises.
                self._warlock_exchange.finish("closed")
            super().close()

        def __del__(self) -> None:
            self._warlock_exchange.finish("dropped")
            super().__del__()

    Copying.__name__ = Copying.__qualname__ = base.__name__
    Copying.__module__ = base.__module__
    return Copying


def _note_decoding(raw: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    asked = args[1] if len(args) > 1 else kwargs.get("decode_content")
    if raw.decode_content if asked is None else asked:
        raw._warlock_exchange.content_encoding = ""


def _streamed(raw: Any, stream: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[bytes]:
    """`stream` is built on the other ways to read, which must not copy the same bytes again."""
    _note_decoding(raw, args, kwargs)
    raw._warlock_streaming = True
    try:
        yield from stream(*args, **kwargs)
    finally:
        raw._warlock_streaming = False


def _read(raw: Any, read: Any, args: tuple[Any, ...], kwargs: dict[str, Any], reads_all: bool) -> Any:
    if raw._warlock_streaming:
        return read(*args, **kwargs)
    exchange, size = raw._warlock_exchange, args[0] if args else kwargs.get("amt")
    _note_decoding(raw, args, kwargs)
    exchange.unread = False
    try:
        data = read(*args, **kwargs)
    except BaseException as error:
        stopped_by(error, exchange)
        raise
    exchange.unread = True
    if data:
        exchange.feed(data)
    if (reads_all and size is None) or (size != 0 and not data):
        exchange.finish("eof")
    return data
