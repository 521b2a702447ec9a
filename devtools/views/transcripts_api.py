"""`/api/calls` and `/api/conversations`: the only routes of the JSON API that carry content."""

from collections.abc import Callable
from typing import TypeVar

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.utils.http import content_disposition_header

from devtools.records import resending
from devtools.views import params
from devtools.views.bodies import read_body
from devtools.views.responses import failure, json_response, no_content
from devtools.views.routing import accepts, storeless
from traces.store import retention
from traces.store.log import calls, conversations, transfer
from traces.transcript import exposure
from traces.transcript.exports import MAX_IMPORT_BYTES, ImportRefused
from traces.transcript.exposure import Damaged

T = TypeVar("T")

# A browser runs none of these. Any other file is a download.
SHOWN_TYPES = frozenset(
    {"image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "text/plain"}
    | {"audio/wav", "audio/mp3", "audio/mpeg", "audio/ogg", "audio/flac"}
)
_DAMAGED = "A part of this request fails its hash or is past a limit, so it cannot be shown as sent."
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}


def _kept(found: T | None, what: str) -> T:
    if found is None:
        raise Http404(f"This {what} is not kept. It may have been deleted, or recorded without content.")
    return found


def call(request: HttpRequest, span_id: str) -> HttpResponse:
    return json_response(_kept(calls.detail(span_id), "call"))


def call_request(request: HttpRequest, span_id: str) -> HttpResponse:
    try:
        return HttpResponse(_kept(calls.request_body(span_id), "call"), content_type="application/json")
    except Damaged:
        return failure(request, 409, _DAMAGED)


def call_as_code(request: HttpRequest, span_id: str, write: Callable[..., str]) -> HttpResponse:
    found = _kept(calls.find(span_id), "call")
    shown = exposure.outline(*found)
    if reason := resending.refusal(shown):
        return failure(request, 409, reason)
    is_imported = "imported" in _kept(conversations.row(shown["conversationId"]), "call")
    try:
        code = write(shown, exposure.request_body(*found), is_imported)
    except Damaged:
        return failure(request, 409, _DAMAGED)
    return HttpResponse(code.encode(errors="replace"), content_type="text/plain; charset=utf-8")


def call_changes(request: HttpRequest, span_id: str) -> HttpResponse:
    if (since := params.text(request, "since")) is None:
        raise params.BadParameter("since must be the span id of the call to compare with.")
    return json_response({"changes": _kept(calls.compare(since, span_id), "call")})


def part(request: HttpRequest, span_id: str, hash: str, index: int) -> HttpResponse:
    data, claimed, name = _kept(calls.part(span_id, hash, index), "part")
    # Ollama sends images without a type.
    media_type = claimed or next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), "")
    headers = {"Content-Security-Policy": "default-src 'none'; sandbox"}
    if (media_type := media_type.lower()) not in SHOWN_TYPES:
        media_type = "application/octet-stream"
        file_name = "".join(filter(str.isprintable, name or "file"))[:200]
        headers["Content-Disposition"] = content_disposition_header(True, file_name) or ""
    charset = "; charset=utf-8" if media_type == "text/plain" else ""
    return HttpResponse(data, content_type=media_type + charset, headers=headers)


@storeless
@accepts("GET", "DELETE")
def conversation_list(request: HttpRequest) -> HttpResponse:
    if request.method == "DELETE":
        retention.delete_content(quoted=params.flag(request, "quoted"))
        return no_content()
    window = params.window(request)
    return json_response(
        conversations.listing(window.limit, window.offset, params.text(request, "sessionId"))
    )


def conversation(request: HttpRequest, id: str) -> HttpResponse:
    window = params.window(request, params.MAX_INTEGER)
    max_text = None if params.flag(request, "full") else conversations.MAX_TEXT_CHARACTERS
    found = conversations.transcript(id, limit=window.limit, offset=window.offset, max_text=max_text)
    return json_response(_kept(found, "conversation"))


def export(request: HttpRequest, id: str) -> HttpResponse:
    data = _kept(transfer.export(id), "conversation")
    headers = {"Content-Disposition": f'attachment; filename="conversation-{id}.json"'}
    return HttpResponse(data, content_type="application/json", headers=headers)


@accepts("POST")
def import_conversation(request: HttpRequest) -> HttpResponse:
    try:
        data = read_body(request, MAX_IMPORT_BYTES + 1)
    except (OSError, ValueError):
        return failure(request, 400, "The upload broke off.")
    try:
        id, is_new = transfer.import_conversation(data)
    except ImportRefused as refusal:
        return failure(request, refusal.status, str(refusal))
    repeated = {"alreadyStored": True, "message": "This conversation is already stored. Nothing was changed."}
    return json_response({"id": id} | ({} if is_new else repeated))


urlpatterns = [
    path("api/calls/<path:span_id>/request", call_request),
    path("api/calls/<path:span_id>/curl", call_as_code, {"write": resending.as_curl}),
    path("api/calls/<path:span_id>/python", call_as_code, {"write": resending.as_python}),
    path("api/calls/<path:span_id>/changes", call_changes),
    path("api/calls/<path:span_id>", call),
    path("api/parts/<path:span_id>/<str:hash>/<int:index>", part),
    path("api/conversations", conversation_list),
    path("api/conversations/import", import_conversation),
    path("api/conversations/<str:id>", conversation),
    path("api/conversations/<str:id>/export", export),
]
