"""The header's search box: an id opens its record, and anything else is looked for in content."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import path

from devtools.views import params
from devtools.views.links import href
from devtools.views.responses import json_response, no_content, render
from devtools.views.routing import accepts, storeless
from traces.store import ids, limits
from traces.store.connection import session
from traces.store.log import search
from traces.store.log.shown_texts import MAX_QUERY_CHARACTERS

# What comes along when an id is copied out of JSON, a log line or a chat message.
QUOTES = "\"'`“”‘’«»"
STRAYS = f"{QUOTES} \t\r\n\u00a0\u200b\ufeff,;"
MAX_PAGE_SIZE = 200
ROLES = {"system": "System prompt", "user": "User", "assistant": "Answer", "tool": "Tool result"}


def _address(named: ids.Named) -> str:
    id = named.id
    return {
        "request": href("requests", id),
        "requests": href("requests", requestId=id),
        "request-runs": href("ai", requestId=id),
        "job": href("background", id),
        "run": href("ai", run=id),
        "span": f"{href('ai', run=named.trace_id)}#span-{id}",
        "call": href("calls", id),
        "conversation": href("traces", id),
        "session": href("traces", sessionId=id),
        "session-runs": href("ai", sessionId=id),
    }[named.kind]


def _record(query: str) -> dict[str, str] | None:
    """An id counts as it was typed first, since an app's own may hold quotes or capitals."""
    bare = query.strip(STRAYS)
    spellings = [query, bare, bare.lower() if re.fullmatch(r"[0-9a-fA-F-]+", bare) else bare]
    with session():
        named = next(filter(None, map(ids.find, filter(None, dict.fromkeys(spellings)))), None)
    return {"kind": named.kind, "id": named.id, "url": _address(named)} if named else None


def _text(query: str, window: params.Window) -> dict[str, Any]:
    """Quotes around a phrase are left out, unless some text has them too."""
    if len(query) > MAX_QUERY_CHARACTERS:
        raise params.BadParameter(f"q must be an id, or text of up to {MAX_QUERY_CHARACTERS} characters.")
    if query[0] in QUOTES and query[-1] in QUOTES and not search.search(query, 1)["hits"]:
        query = query[1:-1]
    return search.search(query, min(window.limit, MAX_PAGE_SIZE), window.offset)


@storeless
def search_page(request: HttpRequest) -> HttpResponse:
    query, window = params.text(request, "q"), params.window(request, params.PAGE_SIZE)
    if query is None:
        return render(request, "search/page.html", {})
    record = _record(query)
    if record and not params.flag(request, "text"):
        return HttpResponseRedirect(record["url"])
    found = _text(query, window)
    with session():
        recording = limits.in_force(limits.saved_settings()).record_content
    context = {"query": query, "record": record, "recording": recording, "roles": ROLES}
    return render(request, "search/page.html", context | found | _paging(request, window, found))


def _paging(request: HttpRequest, window: params.Window, found: dict[str, Any]) -> dict[str, Any]:
    """Counting every match would read the whole index, so only the next page is known of."""
    last, step = window.offset + len(found["hits"]), min(window.limit, MAX_PAGE_SIZE)
    pager = params.Window(step, window.offset).pager(request, window.offset + step + found["more"])
    return {"pager": pager | {"last": last}, "is_past_the_start": window.offset > 0}


@storeless
def search_json(request: HttpRequest) -> HttpResponse:
    if (query := params.text(request, "q")) is None:
        raise params.BadParameter("q must be an id, or the text to find.")
    record, found = _record(query), _text(query, params.window(request, params.PAGE_SIZE))
    return json_response(found | {"record": record} if record else found)


@accepts("POST")
def prepare(request: HttpRequest) -> HttpResponse:
    """The search box asks for this when it gets the focus, so that indexing is done while the user types."""
    search.prepare()
    return no_content()


urlpatterns = [path("search", search_page), path("search/prepare", prepare), path("api/search", search_json)]
