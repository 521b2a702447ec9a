"""Daphne, with every request that is not for the dashboard handed to a `Relay`.

Proxied requests stay below ASGI, where Daphne would hold each upload to its end, drop headers that have an
underscore, add its own, and have no way to cut a response short.
"""

import functools
import io
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import click
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpResponse
from twisted.web.http import HTTPChannel

from devtools import guard, mount
from devtools.cli.proxy.connection import MAX_HEADER_BYTES
from devtools.cli.proxy.relay import Relay, write_error, write_whole
from devtools.cli.proxy.upstream import Headers, Upstream, value_of
from devtools.cli.server import DashboardRequest, DashboardServer

# How long a token may wait while the writer's thread holds the interpreter. Python's default is 5 ms.
SWITCH_INTERVAL_S = 0.0005


class ProxyServer(DashboardServer):
    def __init__(self, application: Callable[..., Any], host: str, port: int, upstream: Upstream) -> None:
        super().__init__(application, host, port)
        self.upstream = upstream
        self.request_class = _Request

    def announce(self, url: str) -> None:
        way = f", which it reaches through {tunnel}" if (tunnel := self.upstream.tunnel) else ""
        click.echo(f"Warlock proxy: use {url} in place of {self.upstream.url}{way}")
        super().announce(url)

    def take_over_requests(self) -> None:
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        self.http_factory.protocol = _Channel
        super().take_over_requests()


class _Channel(HTTPChannel):
    """Twisted makes a request as its first line arrives, but names the method and path only after the body."""

    totalHeadersSize = MAX_HEADER_BYTES
    line = b""

    def lineReceived(self, line: bytes) -> None:
        self.line = line
        super().lineReceived(line)  # type: ignore[no-untyped-call]


class _Request(DashboardRequest):
    _relay: Relay | None = None
    _refuse: Callable[[], None] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._first_line = self.channel.line

    def gotLength(self, length: int | None) -> None:
        """The headers are here, and Twisted has checked the first line."""
        self.method, self.uri, self.clientproto = self._first_line.split()
        headers = [
            (name, value) for name, values in self.requestHeaders.getAllRawHeaders() for value in values
        ]
        steady = tuple(header for header in headers if header[0] != b"Content-Length")
        is_dashboard, refusal = _route(self.client.host, self.method, self.uri.partition(b"?")[0], steady)
        if is_dashboard:
            super().gotLength(length)
        elif refusal:
            answer = refusal.status_code, dict(refusal.headers), refusal.content
            self._refuse = functools.partial(write_whole, self, *answer)
        elif problem := self._problem(headers):
            self._refuse = functools.partial(write_error, self, *problem)
        else:
            self._relay = Relay(self, self.server.upstream, headers)

    def _problem(self, headers: Headers) -> tuple[int, str] | None:
        if self.method == b"CONNECT" or not self.uri.startswith(b"/") or not self.uri.isascii():
            return (
                400,
                "Warlock's proxy forwards paths to one upstream. Use it as a base URL, not as HTTP_PROXY.",
            )
        if value_of(headers, b"upgrade").lower() == b"websocket":
            return 501, "Warlock's proxy does not carry WebSockets. Have the client use HTTP."
        return None

    def handleContentChunk(self, data: bytes) -> None:
        if self._relay:
            self._relay.upload(data)
        elif not self._refuse:
            super().handleContentChunk(data)

    def requestReceived(self, command: bytes, path: bytes, version: bytes) -> None:
        if self._relay:
            self._relay.uploaded()
        elif self._refuse:
            self._refuse()
            self.finish()
        else:
            super().requestReceived(command, path, version)

    def finish(self) -> None:
        self._relay = self._refuse = None  # Daphne keeps a request for a second more.
        super().finish()

    def connectionLost(self, reason: object) -> None:
        if self._relay:
            self._relay.client_left()
        super().connectionLost(reason)


@functools.lru_cache(maxsize=32)  # A client repeats itself, and asking takes a fifth of the proxy's time.
def _route(
    client: str, method: bytes, path: bytes, headers: tuple[tuple[bytes, bytes], ...]
) -> tuple[bool, HttpResponse | None]:
    """Whether a request is for the dashboard and, if not, whether the dashboard's guard refuses it."""
    scope = {
        "method": method.decode(),
        "path": unquote(path),
        "headers": [(name.lower(), value) for name, value in headers],
        "client": (client, 0),
    }
    request = ASGIRequest(scope, io.BytesIO())
    return (True, None) if mount.owns(request) else (False, guard.refusal(request))
