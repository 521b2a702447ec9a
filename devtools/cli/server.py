"""Runs the dashboard under Daphne."""

from collections.abc import Callable
from typing import Any

import click
from daphne.endpoints import build_endpoint_description_strings
from daphne.server import Server

from devtools.cli import stores
from devtools.cli.terminal import Failure
from traces import conf
from traces.store.writer import writer
from traces.transcript.exports import MAX_IMPORT_BYTES

# isort: split
from daphne.http_protocol import WebRequest  # after Daphne's server, which chooses Twisted's reactor

_EVERY_ADDRESS = ("0.0.0.0", "::")


class DashboardRequest(WebRequest):  # type: ignore[misc]
    def handleContentChunk(self, data: bytes) -> None:
        """Daphne holds a whole body in memory. The dashboard needs only enough of one to refuse it."""
        if self.content.tell() <= MAX_IMPORT_BYTES:
            super().handleContentChunk(data)


class DashboardServer(Server):  # type: ignore[misc]
    request_class = DashboardRequest

    def __init__(self, application: Callable[..., Any], host: str, port: int) -> None:
        super().__init__(application, build_endpoint_description_strings(host=host, port=port))
        self._address = f"{host}:{port}"
        self._failure: str | None = None
        self.ready_callable = self.take_over_requests

    def take_over_requests(self) -> None:
        build = self.http_factory.buildProtocol

        def build_protocol(address: object) -> Any:
            protocol = build(address)
            protocol.requestFactory = self.request_class
            return protocol

        self.http_factory.buildProtocol = build_protocol

    def serve(self) -> None:
        """Serve until SIGINT or SIGTERM, and return once all is stored."""
        self.run()
        writer.drain()
        if self._failure:
            raise Failure(f"Cannot listen on {self._address}: {self._failure}. Change --port or --host.")

    def announce(self, url: str) -> None:
        click.echo(f"Warlock dashboard: {url}{conf.current().path}\nRecords are in {stores.describe()}")

    def listen_success(self, port: Any) -> None:
        address = port.getHost()
        host = "localhost" if address.host in _EVERY_ADDRESS else address.host
        self.announce(f"http://{f'[{host}]' if ':' in host else host}:{address.port}")

    def listen_error(self, failure: Any) -> None:
        cause = getattr(failure.value, "socketError", failure.value)
        self._failure = getattr(cause, "strerror", None) or str(cause)
        self.stop()
