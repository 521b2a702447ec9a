"""Reports a proxied request to an `Exchange`, as the HTTP client hooks do for an app's own."""

import time

from devtools.cli.proxy import retries
from devtools.cli.proxy.upstream import Headers, value_of
from traces.capture.exchange import Ending, Exchange
from traces.safety import guarded
from traces.store.writer import writer

MAX_REQUEST_BYTES = 64 * 1024 * 1024
# The client started its clock before its request came here.
TIMEOUT_SHARE = 0.9


class Recording:
    """Copies a request that may be a model call. Any other passes without being held."""

    def __init__(self, method: str, url: str, headers: Headers) -> None:
        self._exchange = Exchange(method, url)
        self._exchange.call_site = None
        self._headers = headers
        self._response_headers: Headers = []
        self._upload = bytearray() if self._exchange.endpoint else None
        self._attempt: retries.Attempt | None = None
        self._is_open = False

    def upload(self, chunk: bytes) -> None:
        if self._upload is None:
            return
        self._upload += chunk
        if len(self._upload) > MAX_REQUEST_BYTES:
            self._upload = None
            writer.losses[f"a proxied request was over {MAX_REQUEST_BYTES >> 20} MB"] += 1
            writer.wake()

    @guarded
    def uploaded(self) -> None:
        if self._upload is None:
            return
        exchange, body, self._upload = self._exchange, bytes(self._upload), None
        self._attempt = attempt = retries.attempt_of(exchange.url, self._headers, body)
        # A failed attempt waits under the key of the next, so that a new call never passes for a retry.
        exchange.invocation = attempt.key() if attempt else object()
        exchange.open(self._headers, body)
        if attempt:
            exchange.invocation = attempt.key(later=1)
        self._is_open = True

    def respond(self, status: int, headers: Headers) -> None:
        self._response_headers = headers
        kinds = (value_of(headers, name).decode("latin-1") for name in (b"content-type", b"content-encoding"))
        self._exchange.respond(status, *kinds)

    def feed(self, chunk: bytes) -> None:
        if self._is_open:
            self._exchange.feed(chunk)

    def client_left(self) -> None:
        timeout_s, exchange = retries.timeout_s(self._headers), self._exchange
        if exchange.http_status is None and 0 < timeout_s * TIMEOUT_SHARE < time.time() - exchange.started_at:
            self.finish("error", TimeoutError(f"The client left at its timeout of {timeout_s:g} s."))
        else:
            self.finish("closed")

    @guarded
    def finish(self, ending: Ending, error: Exception | None = None) -> None:
        if not self._is_open:
            return
        self._is_open = False
        status = None if error else self._exchange.http_status
        if self._attempt and (wait_s := self._attempt.wait_s(status, self._response_headers)):
            deadline = time.monotonic() + wait_s
            self._exchange.may_be_retried = lambda: time.monotonic() < deadline
        self._exchange.finish(ending, error)
