"""A request and its response: headers, and the first bytes of each body."""

import functools
from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest

MAX_BODY_BYTES = 128 * 1024

# A form's fields, as name and value, and its uploads, as field, name, size and content type.
Form = tuple[list[tuple[Any, Any]], list[tuple[Any, ...]]]


class Body:
    """The first bytes of a body, and how many passed in all."""

    __slots__ = ("chunks", "limit", "size")

    def __init__(self, limit: int = MAX_BODY_BYTES) -> None:
        self.chunks: list[bytes] = []
        self.limit, self.size = limit, 0

    def feed(self, chunk: bytes) -> None:
        if chunk and self.size < self.limit:
            self.chunks.append(chunk[: self.limit - self.size])
        self.size += len(chunk)


class HttpCopy:
    request_body: Body | None = None
    form: Form | None = None  # as the app parsed it
    sensitive: tuple[str, ...] = ()  # the fields named in `@sensitive_post_parameters`
    route: str | None = None
    view: str | None = None
    arguments: Sequence[tuple[str, str]] = ()  # what the route took from the path
    status: int | None = None
    response_headers: Sequence[tuple[str, str]] = ()
    is_stamped = False  # whether the response has Warlock's id too, which is not among those headers
    cookies: Sequence[str] = ()  # the values that the response sets
    response_body: Body | None = None
    streaming = False
    is_debug_page = False
    responded_at: float | None = None

    def __init__(self, request: HttpRequest) -> None:
        meta = request.META
        self.unhandled: HttpRequest | None = request
        self.method = request.method or ""
        self.query = meta.get("QUERY_STRING", "")
        self.scheme = request._get_scheme()  # type: ignore[attr-defined]
        self.client = meta.get("REMOTE_ADDR")
        self.server = (meta.get("SERVER_NAME"), meta.get("SERVER_PORT"))
        self.header_keys = _header_keys(tuple(meta))
        self.header_values = values = tuple(map(meta.__getitem__, self.header_keys))
        try:
            self._header_size = len("".join(values))
        except TypeError:  # The test client passes on any object.
            self.header_values = tuple(value if issubclass(type(value), str) else "" for value in values)
            self._header_size = 0

    def current_route(self) -> str | None:
        """The URL pattern, even while the view is running."""
        match = getattr(self.unhandled, "resolver_match", None)
        route: str | None = match.route if match else self.route
        return "/" if route == "" else route

    def size(self) -> int:
        """About how many bytes it holds."""
        size = self._header_size
        for body in (self.request_body, self.response_body):
            if body:
                size += body.size if body.size < body.limit else body.limit
        return size


@functools.lru_cache(maxsize=64)
def _header_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    """`runserver` puts the whole environment among them, and one request has the same keys as the next."""
    return tuple(key for key in keys if key.startswith("HTTP_") or key in ("CONTENT_TYPE", "CONTENT_LENGTH"))


def declared_length(header: object) -> int | None:
    text = str(header)
    return int(text) if text.isdecimal() and len(text) < 19 else None
