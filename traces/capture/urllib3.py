"""requests and botocore, which both hand the app a urllib3 response to read."""

import functools
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from urllib3 import HTTPResponse

from traces.capture.copying import copied, stopped_by
from traces.capture.exchange import Exchange, ReadRequest
from traces.capture.sending import Hook, bytes_of, note_response, watch

# By the id of the urllib3 response. An attribute would go into the app's copies of it.
_exchanges: dict[int, Exchange] = {}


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
    elif issubclass(type(raw := response.raw), HTTPResponse):
        if earlier := _let_go(raw):  # A mock may give the same response again.
            earlier.finish("dropped")
        # The object stays the same one, since libraries check its type and its connection refers to it.
        raw.__class__ = _copying(raw.__class__)
        _exchanges[id(raw)], exchange.unread = exchange, True
    else:  # The app's adapter or a mock has put something else there, which may be read in any way.
        exchange.finish("lost")


def _let_go(raw: Any) -> Exchange | None:
    """Give a response its own class back."""
    raw.__class__ = getattr(type(raw), "_warlock_plain", type(raw))
    return _exchanges.pop(id(raw), None)


def _subclass(base: Any, **members: Any) -> Any:
    return type(base)(base.__name__, (base,), {"__module__": base.__module__, "__slots__": (), **members})


@functools.cache
def _closing(plain: Any) -> Any:
    """The class of a response that is being streamed."""

    def close(raw: Any) -> Any:
        # A read that fails also closes, just before it raises.
        if (exchange := _exchanges.get(id(raw))) and exchange.unread:
            exchange.finish("closed")
            _let_go(raw)
        return plain.close(raw)

    def drop(raw: Any) -> None:
        if exchange := _let_go(raw):
            exchange.finish("dropped")
        plain.__del__(raw)

    def reduce(raw: Any, protocol: int) -> Any:
        """A copy or a pickle is of the response's own class."""
        watched, raw.__class__ = type(raw), plain
        try:
            make, args, *state = raw.__reduce_ex__(protocol)
        finally:
            raw.__class__ = watched
        # Given `make` itself, pickle would insist that it makes the class which the response has now.
        return functools.partial(make, *args), (), *state

    return _subclass(plain, close=close, __del__=drop, __reduce_ex__=reduce, _warlock_plain=plain)


@functools.cache
def _copying(plain: Any) -> Any:
    """The class of a response that may be read in any way. It has only the methods that `plain` has."""

    def through(name: str, copy: Callable[..., Any]) -> Any:
        @functools.wraps(getattr(plain, name))
        def method(raw: Any, /, *args: Any, **kwargs: Any) -> Any:
            # The app may have kept this method since before the class changed, or have made a copy.
            if type(raw) is not copying or (exchange := _exchanges.get(id(raw))) is None:
                return getattr(plain, name)(raw, *args, **kwargs)
            return copy(raw, exchange, getattr(super(copying, raw), name), args, kwargs)

        return method

    methods = {name: through(name, copy) for name, copy in _WAYS.items() if hasattr(plain, name)}
    copying = _subclass(_closing(plain), **methods)
    return copying


def _note_decoding(raw: Any, exchange: Exchange, args: Any, kwargs: Any) -> None:
    asked = args[1] if len(args) > 1 else kwargs.get("decode_content")
    if raw.decode_content if asked is None else asked:
        exchange.content_encoding = ""


def _stream(raw: Any, exchange: Exchange, stream: Any, args: Any, kwargs: Any) -> Iterator[bytes]:
    plain, chunks = raw._warlock_plain, stream(*args, **kwargs)  # A bad argument is refused at once.

    def streamed() -> Iterator[bytes]:
        if isinstance(raw, _copying(plain)):
            _note_decoding(raw, exchange, args, kwargs)
            # A stream is built on the other ways to read, which must not copy the same bytes again.
            raw.__class__ = _closing(plain)
        try:
            yield from chunks
        finally:
            _let_go(raw)

    return copied(streamed(), exchange)


def _read(raw: Any, exchange: Exchange, read: Any, args: Any, kwargs: Any, reads_all: bool = True) -> Any:
    size = args[0] if args else kwargs.get("amt")
    _note_decoding(raw, exchange, args, kwargs)
    exchange.unread = False
    try:
        data = read(*args, **kwargs)
    except BaseException as error:
        stopped_by(error, exchange)
        _let_go(raw)
        raise
    exchange.unread = True
    if data:
        exchange.feed(data)
    if (reads_all and size is None) or (size != 0 and not data):
        exchange.finish("eof")
        _let_go(raw)
    return data


_WAYS: dict[str, Callable[..., Any]] = {
    "stream": _stream,
    "read_chunked": _stream,
    "read": _read,
    "read1": functools.partial(_read, reads_all=False),
}
