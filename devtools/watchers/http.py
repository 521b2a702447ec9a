"""The request and its response: headers, and the first bytes of each body as they pass."""

import functools
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase
from django.utils.datastructures import MultiValueDict

from traces.snapshot import text_of

if TYPE_CHECKING:
    from devtools.recording import Recording

MAX_BODY_BYTES = 128 * 1024
MARK = "_warlock"  # the attribute of a request that is being recorded

_CONTENT_HEADERS = ("CONTENT_TYPE", "CONTENT_LENGTH")


class Mark(NamedTuple):
    """Leads from a request to its record. A copy or a pickle of the request does not take the record along."""

    recording: "Recording"

    def __reduce__(self) -> Any:
        return bool, ()


class Body:
    """The first bytes of a body, and how many passed in all."""

    __slots__ = ("chunks", "size")

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self.size = 0

    def feed(self, chunk: bytes) -> None:
        if chunk and self.size < MAX_BODY_BYTES:
            self.chunks.append(chunk[: MAX_BODY_BYTES - self.size])
        self.size += len(chunk)


class HttpCopy:
    def __init__(self, request: HttpRequest) -> None:
        meta = request.META
        self.method = request.method or ""
        self.query = meta.get("QUERY_STRING", "")
        self.scheme = request._get_scheme()  # type: ignore[attr-defined]
        self.client = meta.get("REMOTE_ADDR")
        self.server = (meta.get("SERVER_NAME"), meta.get("SERVER_PORT"))
        self.request_headers = [
            item for item in meta.items() if item[0][:5] == "HTTP_" or item[0] in _CONTENT_HEADERS
        ]
        self.request_body: Body | None = None
        self.form: tuple[list[tuple[Any, Any]], list[tuple[Any, ...]]] | None = None  # as the app parsed it
        self.sensitive: tuple[str, ...] = ()  # the fields named in `@sensitive_post_parameters`
        self.route: str | None = None
        self.unhandled: HttpRequest | None = request
        self.view: str | None = None
        self.status: int | None = None
        self.response_headers: list[tuple[str, str]] = []
        self.cookies: list[tuple[str, str]] = []
        self.response_body: Body | None = None
        self.streaming = False
        self.is_debug_page = False
        self.responded_at: float | None = None

    def current_route(self) -> str | None:
        """The URL pattern, even while the view is running."""
        match = getattr(self.unhandled, "resolver_match", None)
        route: str | None = match.route if match else self.route
        return "/" if route == "" else route

    @property
    def size(self) -> int:
        return sum(min(body.size, MAX_BODY_BYTES) for body in (self.request_body, self.response_body) if body)


class _Tee:
    """Stands in for a request's stream, and copies what the app reads from it."""

    def __init__(self, stream: Any, body: Body) -> None:
        self._warlock_stream, self._warlock_body = stream, body

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_warlock_stream"), name)

    def __iter__(self) -> Any:
        return iter(self.readline, b"")

    def read(self, *args: Any, **kwargs: Any) -> Any:
        self._warlock_body.feed(data := self._warlock_stream.read(*args, **kwargs))
        return data

    def readline(self, *args: Any, **kwargs: Any) -> Any:
        self._warlock_body.feed(data := self._warlock_stream.readline(*args, **kwargs))
        return data


def note_request(recording: "Recording", request: HttpRequest) -> None:
    recording.http = copy = HttpCopy(request)
    fields, meta = vars(request), request.META
    fields[MARK] = Mark(recording)
    if meta.get("CONTENT_LENGTH") not in (None, "", "0") or "HTTP_TRANSFER_ENCODING" in meta:
        copy.request_body = Body()
        if "_body" in fields:
            copy.request_body.feed(fields["_body"])
        elif "_stream" in fields:
            fields["_stream"] = _Tee(fields["_stream"], copy.request_body)


def note_handled(recording: "Recording", request: HttpRequest) -> None:
    """Note what handling the request has revealed about it."""
    assert recording.http
    copy, fields = recording.http, vars(request)
    if match := request.resolver_match:
        copy.route, copy.view = match.route, match._func_path
    copy.unhandled = None
    if type(names := fields.get("sensitive_post_parameters")) is tuple:
        copy.sensitive = names
    if copy.request_body and request.content_type == "multipart/form-data":
        copy.form = _form(fields.get("_post"), fields.get("_files"))


def note_response(recording: "Recording", request: HttpRequest, response: HttpResponseBase) -> None:
    assert recording.http
    note_handled(recording, request)
    copy = recording.http
    copy.status, copy.streaming = int(response.status_code), response.streaming
    copy.response_headers = list(response.headers._store.values())
    # Django answers a suspicious or bad request with its traceback page too, and sends no signal.
    copy.is_debug_page = copy.status == 400 and getattr(response, "_has_been_logged", False)
    if response.cookies:
        copy.cookies = [(name, morsel.value) for name, morsel in response.cookies.items()]
    if isinstance(response, HttpResponse):
        copy.response_body = Body()
        for chunk in vars(response).get("_container", ()):
            copy.response_body.feed(chunk)
    if copy.request_body and not getattr(request, "_read_started", True) and _is_quick_to_read(request.META):
        response._resource_closers.append(functools.partial(_read_leftover, recording, request))  # type: ignore[attr-defined]


def declared_length(header: object) -> int | None:
    text = str(header)
    return int(text) if text.isdecimal() and len(text) < 19 else None


def _is_quick_to_read(meta: dict[str, Any]) -> bool:
    return (
        0 < (declared_length(meta.get("CONTENT_LENGTH")) or 0) <= MAX_BODY_BYTES and "HTTP_EXPECT" not in meta
    )


def _read_leftover(recording: "Recording", request: HttpRequest) -> None:
    """Read a body that the app ignored. The response has been sent, so nobody waits for this."""
    with suppress(Exception):  # Django refuses in many ways, and the body is then shown as unread.
        request.body  # noqa: B018
        recording.changed()


def _form(post: object, files: object) -> tuple[list[tuple[Any, Any]], list[tuple[Any, ...]]] | None:
    if not (isinstance(post, QueryDict) and isinstance(files, MultiValueDict) and (post or files)):
        return None
    fields = [(name, text_of(value)) for name, values in post.lists() for value in values]
    uploads = [
        (name, text_of(file.name), file.size, text_of(getattr(file, "content_type", None)))
        for name, values in files.lists()
        for file in values
    ]
    return fields, uploads
