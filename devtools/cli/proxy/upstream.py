"""The one server that the proxy talks to."""

from collections.abc import AsyncIterable, Iterable
from contextlib import AbstractAsyncContextManager
from urllib.parse import quote, urlsplit

# Below the clients that Warlock hooks, and it adds no header, follows no redirect and decodes nothing.
import httpcore2

Headers = list[tuple[bytes, bytes]]

CONNECT_TIMEOUT_S = 10.0
KEEP_ALIVE_S = 60.0
ERRORS = (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException, OSError)

_DEFAULT_PORTS = {"http": 80, "https": 443}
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
            self._port = parts.port or _DEFAULT_PORTS[parts.scheme]
        except (ValueError, KeyError):
            raise ValueError(_EXAMPLE) from None
        if parts.scheme not in _DEFAULT_PORTS or not self._host or b" " in self._host:
            raise ValueError(_EXAMPLE)
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("Leave out any password, query or fragment. The client sends its own.")
        host = b"[%b]" % self._host if b":" in self._host else self._host
        self._authority = (
            host if self._port == _DEFAULT_PORTS[parts.scheme] else b"%b:%d" % (host, self._port)
        )
        self._prefix = quote(parts.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
        self.url = f"{self._scheme}://{self._authority.decode()}{self._prefix}"
        self._pool = httpcore2.AsyncConnectionPool(
            httpcore2.default_ssl_context() if self._scheme == "https" else None,
            max_connections=None,
            keepalive_expiry=KEEP_ALIVE_S,
        )

    def is_local_port(self, port: int) -> bool:
        return self._port == port and self._host.decode() in _LOCAL_HOSTS

    def send(
        self, method: bytes, target: bytes, headers: Headers, body: AsyncIterable[bytes] | None
    ) -> AbstractAsyncContextManager[httpcore2.Response]:
        """`target` goes on the request line as it is. It is never parsed, so it cannot name another host."""
        url = httpcore2.URL(
            scheme=self._scheme, host=self._host, port=self._port, target=self._prefix.encode() + target
        )
        passed = [header for header in end_to_end(headers) if header[0].lower() != b"host"]
        return self._pool.stream(
            method,
            url,
            headers=[(b"Host", self._authority), *passed],
            content=body and aiter(body),
            extensions={"timeout": {"connect": CONNECT_TIMEOUT_S}},
        )


def end_to_end(headers: Headers) -> Headers:
    """Without the headers that describe one connection, rather than the message."""
    dropped = {*_HOP_BY_HOP, *(name.strip().lower() for name in value_of(headers, b"connection").split(b","))}
    if value_of(headers, b"transfer-encoding"):
        dropped.add(b"content-length")
    return [header for header in headers if header[0].lower() not in dropped]


def value_of(headers: Iterable[tuple[bytes, bytes]], name: bytes) -> bytes:
    """All the values of a header, whose `name` is in lower case."""
    return b", ".join(value for key, value in headers if key.lower() == name)
