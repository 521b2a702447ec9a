"""The list of conversations, and one conversation: its models, its calls and a page of its transcript."""

from collections import Counter
from typing import Any
from urllib.parse import quote

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect

from devtools.views import params
from devtools.views.conversations import call, sidebar, transcript
from devtools.views.conversations.recorded import MAX_TEXT_CHARACTERS
from devtools.views.conversations.sidebar import CALLS_PER_PAGE, page_of
from devtools.views.links import here, href
from devtools.views.responses import render, wants
from traces import conf
from traces.store import limits, runs
from traces.store.log import conversations, rows
from traces.transcript.cards import brief_card
from traces.transcript.log import Log
from traces.transcript.showing import Json


def conversation_list(request: HttpRequest) -> HttpResponse:
    if session_id := params.text(request, "sessionId"):
        return _session(request, session_id)
    window = params.window(request, params.PAGE_SIZE)
    found = conversations.listing(window.limit, window.offset)
    context = found | _recording() | {"pager": window.pager(request, found["total"])}
    return render(request, "traces/list.html", context)


def _recording() -> Json:
    return {
        "installed": conf.installed,
        "records_content": limits.in_force(limits.saved_settings()).record_content,
    }


def _session(request: HttpRequest, session_id: str) -> HttpResponse:
    """A session's conversation, or a page that waits for its first call."""
    found = conversations.listing(1, 0, session_id)["conversations"]
    if not found:
        return render(request, "traces/conversation.html", {"session_id": session_id, **_recording()})
    # The newest calls come first. Their offset goes in the address, so that later calls do not turn the page.
    newest = page_of(found[0]["callCount"])
    if newest > 0 and not request.GET.keys() & {"offset", "from"} and "HX-Request" not in request.headers:
        return HttpResponseRedirect(here(request, offset=newest))
    return _show(request, found[0]["id"], session_id=session_id)


def conversation(request: HttpRequest, id: str) -> HttpResponse:
    return _show(request, id)


def call_in_conversation(request: HttpRequest, span_id: str) -> HttpResponse:
    if id := rows.conversation_of(span_id) or rows.conversation_of(span_id := span_id.rstrip("/")):
        return _show(request, id, span_id=span_id)
    trace_id = runs.run_of_span(span_id)
    context = _recording() | {
        "tab": "traces",
        "run_url": trace_id and f"{href('ai', run=trace_id)}#span-{quote(span_id)}",
    }
    return render(request, "traces/not_kept.html", context, status=200 if trace_id else 404)


def _show(
    request: HttpRequest, id: str, *, span_id: str | None = None, session_id: str | None = None
) -> HttpResponse:
    """`from` names a call, and picks the model trace that it is in."""
    picked_call = request.GET.get("from")
    log, found = _page(request, id, span_id or (None if "offset" in request.GET else picked_call))
    picked = next(
        (card.get("modelTraceId") for card in found["calls"] if card["spanId"] == picked_call), None
    )
    cards = [card for card in found["calls"] if picked in (None, card.get("modelTraceId"))]

    def address(**query: object) -> str:
        return href("traces", sessionId=session_id, **query) if session_id else href("traces", id, **query)

    pages = {
        offset: address(offset=offset, **{"from": picked and picked_call})
        for offset in sorted({page_of(card["position"]) for card in cards})
    }
    context: dict[str, Any] = {
        "tab": "traces",
        "conversation": found,
        "session_id": session_id,
        "selected": span_id,
        "all_url": address(),
        "picked": picked,
        "models": [
            model | {"url": address(**{"from": model["spanId"]})} for model in _models(found["calls"])
        ],
        "earlier_url": next((url for at, url in reversed(pages.items()) if at < found["offset"]), None),
        "later_url": next((url for at, url in pages.items() if at > found["offset"]), None),
    }
    if wants(request, "list"):
        context |= sidebar.context(found, cards, pages)
    if wants(request, "detail"):
        context["blocks"], context["loose"] = transcript.arrange(found, picked)
        context["opened"] = span_id and call.opened(*call.load(span_id, log))
    return render(request, "traces/conversation.html", context)


def _page(request: HttpRequest, id: str, around: str | None) -> tuple[Log, Json]:
    """The page that holds the call `around`, or else the one asked for, with a card for every call."""
    position = params.integer(request, "offset", 0) + 1
    if log := rows.load(id):
        position = log.calls[around].position if around in log.calls else position
        if found := conversations.fold(log, CALLS_PER_PAGE, page_of(position), MAX_TEXT_CHARACTERS):
            return log, found | {"calls": [brief_card(log, logged) for logged in log.calls.values()]}
    raise Http404("This conversation is not kept. It was deleted, or dropped by the retention limits.")


def _models(cards: list[Json]) -> list[Json]:
    """The first call of each model trace, with the trace's number of calls."""
    counts = Counter(card.get("modelTraceId") for card in cards)
    firsts = {card.get("modelTraceId"): card for card in reversed(cards)}
    return [firsts[id] | {"call_count": count} for id, count in counts.items()]
