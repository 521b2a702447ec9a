"""Posts one request to the backend.

It uses `http.client` itself, which OpenTelemetry does not instrument and which follows no redirect.
"""

import http.client
from contextlib import closing
from urllib.parse import urlsplit

from traces.destination import Destination
from traces.otlp.spans import JSON, PROTOBUF, Group, Malformed, MissingExtra, encoding

MAX_ANSWER_BYTES = 64 * 1024
_RETRIED = (429, 502, 503, 504)


class Undelivered(Exception):
    """Its text is safe to show: it quotes nothing from the settings or from the backend."""

    def __init__(self, reason: str, retry_after_s: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after_s = retry_after_s  # None if trying again would not help


def post(destination: Destination, group: Group, timeout_s: float) -> int:
    """Returns how many of the spans the backend turned down. Raises `Undelivered` if it took none."""
    content_type = PROTOBUF if destination.protobuf else JSON
    try:
        codec = encoding(content_type)
    except MissingExtra as error:
        raise Undelivered(str(error)) from None
    headers = {"user-agent": "warlock", **destination.headers, "content-type": content_type}
    try:
        response, answer = _exchange(destination.url, headers, codec.write_request(group), timeout_s)
    except (OSError, http.client.HTTPException) as error:
        raise Undelivered(f"the backend could not be reached ({type(error).__name__})", 0) from error
    if not 200 <= response.status < 300:
        asked = response.getheader("Retry-After", "").strip()
        wait_s = float(asked) if asked.isdecimal() else 0
        raise Undelivered(
            f"the backend answered {response.status}", wait_s if response.status in _RETRIED else None
        )
    try:
        return min(max(codec.read_response(answer).spans, 0), len(group.spans))
    except Malformed:  # Some backends answer with a text of their own.
        return 0


def _exchange(
    url: str, headers: dict[str, str], body: bytes, timeout_s: float
) -> tuple[http.client.HTTPResponse, bytes]:
    parts = urlsplit(url)
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    with closing(connect(parts.netloc, timeout=timeout_s)) as connection:
        target = parts._replace(scheme="", netloc="").geturl()
        connection.request("POST", target, body, headers)
        response = connection.getresponse()
        return response, response.read(MAX_ANSWER_BYTES)
