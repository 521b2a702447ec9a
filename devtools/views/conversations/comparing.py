"""Two calls side by side, from any conversations, with the diff that a call's own changes use."""

from django.http import Http404, HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.conversations import call, differences, transcript
from devtools.views.responses import render
from traces.store.log import conversations, rows
from traces.transcript import exposure, listed
from traces.transcript.log import Call, Log
from traces.transcript.showing import Json

OFFERED_CONVERSATIONS = 100
MAX_COMPARED_CHARACTERS = 200_000


def compare(request: HttpRequest) -> HttpResponse:
    """`a` and `b` are span ids. With one of them alone, the other is the call before it."""
    recent = conversations.listing(OFFERED_CONVERSATIONS)["conversations"]
    first_id, second_id = _chosen(request, "a"), _chosen(request, "b")
    if not (second_id := second_id or first_id):
        raise params.BadParameter("a and b must be the span ids of the calls to compare.")
    second = call.load(second_id)
    before = second[1].previous or second[1]
    first = call.load(first_id or before.request.call, second[0])
    sides = [_side("a", "From", *first, recent), _side("b", "To", *second, recent)]
    texts = {"Newest message": "message", "Answer": "answer"}
    context = {
        "sides": sides,
        "is_same": first[1] is second[1],
        "diffs": differences.with_diffs(exposure.compare(first, second)),
        "texts": [
            (heading, differences.diff(sides[0][key], sides[1][key]), sides[0][key] == sides[1][key])
            for heading, key in texts.items()
        ],
    }
    return render(request, "traces/compare.html", context)


def _chosen(request: HttpRequest, side: str) -> str | None:
    """A pasted id wins. Picking another conversation picks its last call."""
    if pasted := params.text(request, f"{side}Id"):
        return pasted
    span_id, conversation = params.text(request, side), params.text(request, f"{side}In")
    if not conversation or conversation == (span_id and rows.conversation_of(span_id)):
        return span_id
    if (log := rows.load(conversation)) is None:
        raise Http404("This conversation is no longer kept.")
    return next(reversed(log.calls), None)


def _side(name: str, label: str, log: Log, chosen: Call, recent: list[Json]) -> Json:
    shown, places = exposure.outline(log, chosen, MAX_COMPARED_CHARACTERS), listed.sent(log, chosen)
    newest = listed.show(log, places[-1:], MAX_COMPARED_CHARACTERS)
    is_offered = any(row["id"] == log.id for row in recent)
    return {
        "name": name,
        "label": label,
        "call": shown,
        "message_count": len(places),
        "message": _words(newest[0]["parts"]) if newest else "",
        "is_cut": any("cutFrom" in part for said in (*newest, shown["response"]) for part in said["parts"]),
        "answer": _words(shown["response"]["parts"]),
        "conversations": recent if is_offered else [conversations.row(log.id), *recent],
        "calls": [
            (id, transcript.title(one.position, one.request.round, log.rounds[one.request.turn] > 1))
            for id, one in log.calls.items()
        ],
    }


def _words(parts: list[Json]) -> str:
    pieces = (part.get(member) for part in parts for member in ("text", "name", "arguments"))
    return "\n".join(filter(None, pieces))
