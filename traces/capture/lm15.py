"""lm15, the HTTP client that DSPy bundles for its default engine."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from traces.capture.copying import AsyncCopied, copied
from traces.capture.exchange import Exchange, ReadRequest
from traces.capture.sending import Hook, bytes_of, watch


class _Release:
    """Stands in for the function that a response calls as it closes, sync or async."""

    def __init__(self, release: Callable[..., Any], exchange: Exchange) -> None:
        self._release, self._exchange = release, exchange

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self._exchange.finish("closed")
        return self._release(*args, **kwargs)

    def __del__(self) -> None:
        self._exchange.finish("dropped")


def attach(module: ModuleType) -> None:
    for transport, method, copy in (
        (module.StdlibTransport, "stream", copied),
        (module.StdlibAsyncTransport, "_do_stream", AsyncCopied),
    ):
        watch(transport, method, Hook("dspy", _describe, functools.partial(_follow, copy)))


def _describe(transport: object, request: Any, *_: Any, **__: Any) -> tuple[str, str, ReadRequest]:
    return request.method, request.url, lambda: (list(request.headers), bytes_of(request.body))


def _follow(copy: Callable[[Any, Exchange], Any], exchange: Exchange, response: Any) -> None:
    exchange.respond(response.status, response.header("content-type") or "", "")  # It arrives decompressed.
    if exchange.endpoint is not None:
        chunks, release = response._chunks, response._release
        response._chunks, response._release = copy(chunks, exchange), _Release(release, exchange)
        exchange.unread = True
