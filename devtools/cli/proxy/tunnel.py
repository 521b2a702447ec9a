"""The way to an HTTPS upstream through the network's own proxy, which `HTTPS_PROXY` names."""

import base64
import ssl
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import getproxies, proxy_bypass

import h11
import truststore

from devtools.cli.proxy.connection import DEFAULT_PORTS, READ_BYTES, Streams, open_streams
from traces.safety import hint


class Tunnel(NamedTuple):
    host: str
    port: int
    tls: ssl.SSLContext | None  # to the proxy itself
    headers: list[tuple[bytes, bytes]]

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    async def open(self, address: bytes, hostname: str, tls: ssl.SSLContext) -> Streams:
        """To the upstream at `address`, whose certificate must be for `hostname`."""
        try:
            reader, writer = streams = await open_streams(self.host, self.port, self.tls)
        except OSError as error:
            raise ConnectionError(f"HTTPS_PROXY, at {self}: {error}") from None
        try:
            await self._ask(streams, address)
            await writer.start_tls(tls, server_hostname=hostname)
        except BaseException:
            writer.transport.abort()
            raise
        return reader, writer

    async def _ask(self, streams: Streams, address: bytes) -> None:
        (reader, writer), http = streams, h11.Connection(h11.CLIENT)
        head = h11.Request(method="CONNECT", target=address, headers=[(b"Host", address), *self.headers])
        writer.write(http.send(head))
        while not isinstance(event := http.next_event(), h11.Response):
            if event is h11.NEED_DATA:
                http.receive_data(await reader.read(READ_BYTES))
        if event.status_code >= 300:
            raise ConnectionError(f"HTTPS_PROXY, at {self}, answered {event.status_code}")


def tunnel_to(address: str) -> Tunnel | None:
    """None if that host and port are to be reached directly."""
    url = getproxies().get("https", "").strip()
    if not url or proxy_bypass(address):
        return None
    try:
        return _parse(url if "://" in url else f"http://{url}")
    except (ValueError, KeyError):  # The URL is not quoted, since it may hold a password.
        hint("Warlock's proxy connects directly, since HTTPS_PROXY is not an http:// or https:// address.")
        return None


def _parse(url: str) -> Tunnel:
    parts = urlsplit(url)
    default_port = DEFAULT_PORTS[parts.scheme]
    if not parts.hostname:
        raise ValueError
    login = base64.b64encode(unquote_to_bytes(f"{parts.username}:{parts.password or ''}"))
    return Tunnel(
        parts.hostname,
        parts.port or default_port,
        truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if parts.scheme == "https" else None,
        [(b"Proxy-Authorization", b"Basic " + login)] if parts.username else [],
    )
