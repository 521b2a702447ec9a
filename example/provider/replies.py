"""What the provider receives and sends, as bytes."""

import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass
class Received:
    """One request. Header names are in lower case, and `path` keeps its query string."""

    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    #: Set if the client went away before the reply was complete.
    abandoned: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def is_anthropic(self) -> bool:
        return self.path.partition("?")[0].endswith("/messages")


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """How a reply travels. Counts are in chunks, and 0 comes before the headers."""

    headers: Mapping[str, str] = field(default_factory=dict)
    #: A Content-Encoding to apply: "gzip", "deflate", "br" or "zstd".
    encoding: str | None = None
    #: Seconds before the headers.
    latency: float = 0
    #: Seconds between chunks.
    delay: float = 0
    #: After this many chunks, wait until `resume` is set or the client leaves.
    pause_after: int | None = None
    resume: threading.Event = field(default_factory=threading.Event)
    #: After this many chunks, drop the connection.
    cut_after: int | None = None


@dataclass(frozen=True)
class Reply(Delivery):
    """An HTTP response: bytes are sent with a Content-Length, a sequence of them as chunks."""

    body: bytes | Sequence[bytes] = b""
    status: int = 200
    content_type: str = "application/json"


def raw(body: bytes | str | dict[str, Any] | Iterable[bytes | str], **options: Any) -> Reply:
    """Reply with exactly this: bytes, text, a dict as JSON, or a list of chunks."""
    if isinstance(body, dict):
        body = json.dumps(body)
    if isinstance(body, bytes | str):
        return Reply(_to_bytes(body), **options)
    return Reply([_to_bytes(chunk) for chunk in body], **options)


def error(
    status: int, message: str = "Scripted failure.", *, retry_after: float = 0.001, **options: Any
) -> Reply:
    """Reply with an error that both SDKs can read. They retry 408, 409, 429 and 5xx."""
    headers = {"Retry-After": f"{retry_after:g}", **options.pop("headers", {})}
    return raw(error_body(status, message), status=status, headers=headers, **options)


def error_body(status: int, message: str) -> dict[str, Any]:
    return {"type": "error", "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message}}


def _to_bytes(chunk: bytes | str) -> bytes:
    return chunk.encode() if isinstance(chunk, str) else chunk
