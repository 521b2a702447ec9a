"""Copies the request and its response as they pass the middleware, and stamps the request's id."""

import functools
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.http.response import HttpResponseBase, ResponseHeaders
from django.utils.datastructures import MultiValueDict

from devtools.copies.http import MAX_BODY_BYTES, Body, Form, HttpCopy, declared_length
from devtools.timeline import Timeline
from traces.snapshot import clip, text_of

HEADER = "X-Request-ID"
MARK = "_warlock"  # the attribute of a request that is being recorded
MAX_ID_CHARACTERS = 500

_KEY = HEADER.lower()
_STAMP = "_warlock_id"


class Mark:
    """Leads from a request to its record. A deep copy or a pickle of the request leaves the record behind."""

    __slots__ = ("timeline",)

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    def __reduce__(self) -> Any:
        return bool, ()


class _Tee:
    """Stands in for a request's stream, and copies what the app reads from it."""

    def __init__(self, stream: Any, body: Body) -> None:
        self._warlock_stream, self._warlock_body = stream, body

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_warlock_stream"), name)

    def __iter__(self) -> Any:
        return iter(self.readline, b"")

    def close(self) -> Any:
        return self._warlock_stream.close()

    def read(self, *args: Any, **kwargs: Any) -> Any:
        self._warlock_body.feed(data := self._warlock_stream.read(*args, **kwargs))
        return data

    def readline(self, *args: Any, **kwargs: Any) -> Any:
        self._warlock_body.feed(data := self._warlock_stream.readline(*args, **kwargs))
        return data


def note_request(timeline: Timeline, request: HttpRequest) -> None:
    timeline.http = copy = HttpCopy(request)
    fields, meta = request.__dict__, request.META
    fields[MARK] = Mark(timeline)
    if "HTTP_X_REQUEST_ID" in meta:
        timeline.client_request_id = _tidy(meta["HTTP_X_REQUEST_ID"])
    if meta.get("CONTENT_LENGTH") not in (None, "", "0") or "HTTP_TRANSFER_ENCODING" in meta:
        copy.request_body = body = Body()
        if "_body" in fields:
            body.feed(fields["_body"])
        elif "_stream" in fields:
            fields["_stream"] = _Tee(fields["_stream"], body)


def note_handled(copy: HttpCopy, request: HttpRequest) -> None:
    """Note what handling the request has revealed about it."""
    fields = request.__dict__
    if match := request.resolver_match:
        copy.route, copy.view = match.route, match._func_path
        if match.kwargs:
            copy.arguments = [pair for pair in match.kwargs.items() if type(pair[1]) is str]
    copy.unhandled = None
    if type(names := fields.get("sensitive_post_parameters")) is tuple:
        copy.sensitive = names
    if request.content_type == "multipart/form-data" and copy.request_body:
        copy.form = _form(fields.get("_post"), fields.get("_files"))


def note_response(timeline: Timeline, request: HttpRequest, response: HttpResponseBase) -> None:
    copy = timeline.http
    assert copy
    _note_headers(timeline, copy, response)
    note_handled(copy, request)
    copy.status = status = int(response.status_code)
    if status == 400:  # Django answers a suspicious request with its traceback page too, and sends no signal.
        copy.is_debug_page = getattr(response, "_has_been_logged", False)
    if response.cookies:
        copy.cookies = [morsel.value for morsel in response.cookies.values()]
    if isinstance(response, HttpResponse):
        copy.response_body = body = Body()
        for chunk in response.__dict__.get("_container", ()):
            body.feed(chunk)
    else:
        copy.streaming = response.streaming
    if copy.request_body and not getattr(request, "_read_started", True) and _is_quick_to_read(request.META):
        response._resource_closers.append(functools.partial(_read_leftover, timeline, request))  # type: ignore[attr-defined]


def _note_headers(timeline: Timeline, copy: HttpCopy, response: HttpResponseBase) -> None:
    """Copy them, and add the request's id unless the app has chosen one."""
    headers, fields = response.headers, response.__dict__
    # Django's checks of a header take as long as all the rest. An app may have put a plain dict in its place.
    is_djangos = type(headers) is ResponseHeaders
    store = headers._store if is_djangos else ResponseHeaders(headers)._store
    copy.response_headers = tuple(store.values())
    chosen = store[_KEY][1] if _KEY in store else None
    # A view may return one response object again and again, with the header that it was given here.
    if chosen is None or chosen == fields.get(_STAMP):
        copy.is_stamped, fields[_STAMP] = True, timeline.record_id
        store[_KEY] = (HEADER, timeline.record_id)
        if not is_djangos:
            headers[HEADER] = timeline.record_id
    elif (chosen := _tidy(chosen)) not in (None, timeline.record_id, timeline.client_request_id):
        timeline.client_request_id, timeline.renamed = chosen, True


def _tidy(request_id: object) -> str | None:
    return clip(request_id.strip(), MAX_ID_CHARACTERS) or None if isinstance(request_id, str) else None


def _is_quick_to_read(meta: dict[str, Any]) -> bool:
    return (
        0 < (declared_length(meta.get("CONTENT_LENGTH")) or 0) <= MAX_BODY_BYTES and "HTTP_EXPECT" not in meta
    )


def _read_leftover(timeline: Timeline, request: HttpRequest) -> None:
    """Read a body that the app ignored. The response has been sent, so nobody waits for this."""
    with suppress(Exception):  # Django refuses in many ways, and the body is then shown as unread.
        request.body  # noqa: B018
        timeline.changed()


def _form(post: object, files: object) -> Form | None:
    if not (isinstance(post, QueryDict) and isinstance(files, MultiValueDict) and (post or files)):
        return None
    fields = [(name, text_of(value)) for name, values in post.lists() for value in values]
    uploads = [
        (name, text_of(file.name), file.size, text_of(getattr(file, "content_type", None)))
        for name, values in files.lists()
        for file in values
    ]
    return fields, uploads
