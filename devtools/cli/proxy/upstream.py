"""The one server that the proxy talks to."""

import asyncio
import ssl
from collections.abc import Iterable
from urllib.parse import quote, urlsplit

import h11
import truststore

from devtools.cli.proxy.connection import DEFAULT_PORTS, Connection, Streams, open_streams
from devtools.cli.proxy.tunnel import tunnel_to

Headers = list[tuple[bytes, bytes]]

CONNECT_TIMEOUT_S = 10.0
MAX_IDLE = 32

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)
_EXAMPLE = "Write a URL such as https://api.anthropic.com or http://localhost:11434."


class Upstream:
    def __init__(self, url: str) -> None:
        """Raises a `ValueError` that says how to fix the URL."""
        try:
            parts = urlsplit(url.strip())
            self._scheme, self._host = parts.scheme, (parts.hostname or "").encode("idna")
            self._port = parts.port or DEFAULT_PORTS[parts.scheme]
        except (ValueError, KeyError):
            raise ValueError(_EXAMPLE) from None
        if parts.scheme not in DEFAULT_PORTS or not self._host or b" " in self._host:
            raise ValueError(_EXAMPLE)
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("Leave out any password, query or fragment. The client sends its own.")
        host = b"[%b]" % self._host if b":" in self._host else self._host
        self._authority = host if self._port == DEFAULT_PORTS[parts.scheme] else b"%b:%d" % (host, self._port)
        self._prefix = quote(parts.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
        self.url = f"{self._scheme}://{self._authority.decode()}{self._prefix}"
        self._tls = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if self._scheme == "https" else None
        is_remote = self._host.decode() not in _LOCAL_HOSTS
        self._address = b"%b:%d" % (host, self._port)
        self.tunnel = tunnel_to(self._address.decode()) if self._tls and is_remote else None
        self._idle: list[Connection] = []

    def is_local_port(self, port: int) -> bool:
        return self._port == port and self._host.decode() in _LOCAL_HOSTS

    def head(self, method: bytes, target: bytes, headers: Headers) -> h11.Request:
        """`target` goes on the request line as it is. It is never parsed, so it cannot name another host."""
        passed = [header for header in end_to_end(headers) if header[0].lower() != b"host"]
        if value_of(headers, b"transfer-encoding").lower() == b"chunked":
            passed.append((b"Transfer-Encoding", b"chunked"))
        return h11.Request(
            method=method,
            target=self._prefix.encode() + target,
            headers=[(b"Host", self._authority), *passed],
        )

    async def connect(self) -> Connection:
        """Give it back with `release`."""
        while self._idle:
            connection = self._idle.pop()
            if not connection.is_stale():
                return connection
            connection.close()
        async with asyncio.timeout(CONNECT_TIMEOUT_S):
            return Connection(*await self._open())

    async def _open(self) -> Streams:
        if not (self.tunnel and self._tls):
            return await open_streams(self._host.decode(), self._port, self._tls)
        return await self.tunnel.open(self._address, self._host.decode(), self._tls)

    def release(self, connection: Connection) -> None:
        if connection.recycle():
            self._idle.append(connection)
            if len(self._idle) > MAX_IDLE:
                self._idle.pop(0).close()


def end_to_end(headers: Headers) -> Headers:
    """Without the headers that describe one connection, rather than the message."""
    named = (name.strip().lower() for name in value_of(headers, b"connection").split(b","))
    dropped = {*_HOP_BY_HOP, *named} - {b"content-length"}
    if value_of(headers, b"transfer-encoding").lower().endswith(b"chunked"):
        dropped.add(b"content-length")
    return [header for header in headers if header[0].lower() not in dropped]


def value_of(headers: Iterable[tuple[bytes, bytes]], name: bytes) -> bytes:
    """All the values of a header, whose `name` is in lower case."""
    return b", ".join(value for key, value in headers if key.lower() == name)
