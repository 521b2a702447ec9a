"""OTLP/HTTP input. Every answer is one that the protocol names, in the encoding of the request."""

import gzip
import io
import zlib
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import re_path

from devtools.views.bodies import read_body
from devtools.views.routing import accepts, storeless
from traces import conf
from traces.otlp.input import receive
from traces.otlp.spans import JSON, PROTOBUF, Encoding, Malformed, MissingExtra, TooLarge, encoding
from traces.safety import hint
from traces.store.errors import StoreUnavailable

MAX_BYTES = 20 * 1024 * 1024  # of a body, before and after decompression
RETRY_AFTER_S = 1


class Unsupported(Exception):
    pass


@accepts("POST")
@storeless
def export(request: HttpRequest) -> HttpResponse:
    given = (request.content_type or "").strip().lower()
    content_type, codec = JSON, encoding(JSON)
    try:
        sent = _read(request)
        if given not in (PROTOBUF, JSON):
            raise Unsupported(f"The Content-Type must be {PROTOBUF} or {JSON}.")
        content_type, codec = given, encoding(given)
        if not conf.installed:
            return _refusal(501, 'Add "traces" to INSTALLED_APPS to take spans.', content_type, codec)
        body = _inflated(sent, request.headers.get("Content-Encoding", "").strip().lower())
        rejected = receive(codec.read_request(body), len(body))
    except (Malformed, TooLarge, Unsupported, MissingExtra, StoreUnavailable) as error:
        status = {Malformed: 400, TooLarge: 413, StoreUnavailable: 503}.get(type(error), 415)
        return _refusal(status, str(error), content_type, codec)
    return HttpResponse(codec.write_response(rejected), content_type=content_type)


def _refusal(status: int, message: str, content_type: str, codec: Encoding) -> HttpResponse:
    if status not in (400, 503):  # Few exporters show an answer's body, and these won't mend by themselves.
        hint(f"Warlock refused OTLP input. {message}")
    headers = {"Retry-After": str(RETRY_AFTER_S)} if status == 503 else {}
    return HttpResponse(
        codec.write_status(message), content_type=content_type, status=status, headers=headers
    )


def _read(request: HttpRequest) -> bytes:
    try:
        body = read_body(request, MAX_BYTES + 1)
    except (OSError, ValueError):
        raise Malformed("The body was cut off.") from None
    return _bounded(body)


def _bounded(body: bytes) -> bytes:
    if len(body) > MAX_BYTES:
        raise TooLarge(f"A request may be {MAX_BYTES >> 20} MiB, decompressed. Send smaller batches.")
    return body


def _inflated(body: bytes, content_encoding: str) -> bytes:
    if content_encoding not in _INFLATERS:
        raise Unsupported("The Content-Encoding must be gzip, deflate or none.")
    try:
        return _bounded(_INFLATERS[content_encoding](body))
    except (OSError, EOFError, zlib.error):
        raise Malformed(f"The body is not whole, valid {content_encoding}.") from None


def _gunzip(body: bytes) -> bytes:
    return gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)


def _inflate(body: bytes) -> bytes:
    inflater = zlib.decompressobj()
    inflated = _bounded(inflater.decompress(body, MAX_BYTES + 1))
    if not inflater.eof:
        raise EOFError
    return inflated


_INFLATERS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    "identity": bytes,
    "gzip": _gunzip,
    "x-gzip": _gunzip,
    "deflate": _inflate,
}

urlpatterns = [re_path(r"^v1/traces/?\Z", export)]
