"""Reads an exchange's bytes."""

import functools
from itertools import accumulate, starmap

from traces.capture.exchange import MAX_RESPONSE_BYTES, Exchange
from traces.formats.compression import decode_chunks
from traces.formats.neutral import Answer, Error, Prompt
from traces.formats.reading import read_answer, read_prompt
from traces.runs.records import safe_error
from traces.shapes import Status

_NOT_CAPTURED = (
    f"Warlock did not see how this call ended: the response passed {MAX_RESPONSE_BYTES >> 20} MB,"
    " or the hook for its HTTP client could not follow it. The app was not affected."
)


def request_headers(exchange: Exchange) -> list[tuple[str, str]]:
    """Unmasked."""
    return list(starmap(_header, exchange.headers))


@functools.lru_cache(maxsize=256)
def _header(name: str | bytes, value: str | bytes) -> tuple[str, str]:
    return _text(name).lower(), _text(value)


def _text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def read_request(exchange: Exchange) -> tuple[bytes, Prompt | None]:
    """The body, decompressed, and what it asked for: None if it was no model call."""
    assert exchange.endpoint
    body = exchange.body
    if exchange.endpoint.fetch:
        return body, Prompt(None, [], [])
    if not body.startswith(b"{"):
        body = decode_chunks([body], dict(request_headers(exchange)).get("content-encoding", ""))[0]
    return body, read_prompt(exchange.endpoint.format, exchange.url, body)


def read_response(exchange: Exchange) -> tuple[Answer, float | None]:
    """The answer so far, and when its first token came."""
    assert exchange.endpoint
    if exchange.http_status is None:
        return Answer(), None
    chunks = decode_chunks(exchange.chunks[:], exchange.content_encoding)
    answer = read_answer(
        exchange.endpoint.format, exchange.http_status, exchange.content_type, b"".join(chunks)
    )
    if answer.first_token_offset is None:
        return answer, None
    ends = enumerate(accumulate(map(len, chunks)))
    position = next((index for index, end in ends if end >= answer.first_token_offset), len(chunks) - 1)
    return answer, exchange.chunk_times[position]


def outcome(exchange: Exchange, answer: Answer) -> tuple[Status, Error | None]:
    """Only the format's last event proves an end: SDKs close, and even cancel, streams that went well."""
    if answer.status is not None:
        return answer.status, answer.error and safe_error(answer.error.type, answer.error.message)
    if exchange.error and exchange.error_status == "failed":
        return "failed", safe_error(*exchange.error)
    if exchange.ending == "lost":
        return "incomplete", safe_error("NotCaptured", _NOT_CAPTURED)
    if exchange.ending != "eof":
        return "cancelled", None
    if answer.unreadable:
        return "incomplete", safe_error("UnreadableResponse", answer.unreadable)
    return "incomplete", safe_error("StreamEndedEarly", "The stream ended before its last event.")


def ended_at(exchange: Exchange, answer: Answer) -> float:
    """An answer ends with its last bytes, however long the app then takes to let go of it."""
    if exchange.chunk_times and (answer.status is not None or exchange.ending == "dropped"):
        return exchange.chunk_times[-1]
    return exchange.ended_at or exchange.started_at
