"""Two calls side by side, from any conversations, with the diff that a call's own changes use."""

from django.http import Http404, HttpRequest, HttpResponse

from devtools.views import params
from devtools.views.conversations import call, differences, transcript
from devtools.views.responses import render
from traces.store.log import calls, conversations, rows
from traces.transcript.showing import Json

OFFERED_CONVERSATIONS = 100
MAX_COMPARED_CHARACTERS = 200_000


def compare(request: HttpRequest) -> HttpResponse:
    """`a` and `b` are span ids. With one of them alone, the other is the call before it."""
    recent = conversations.listing(OFFERED_CONVERSATIONS)["conversations"]
    first_id, second_id = _chosen(request, "a"), _chosen(request, "b")
    if not (second_id := second_id or first_id):
        raise params.BadParameter("a and b must be the span ids of the calls to compare.")
    second = call.load(second_id, MAX_COMPARED_CHARACTERS)
    first = call.load(first_id or second.get("previous", second_id), MAX_COMPARED_CHARACTERS)
    cards = {id: _cards(id) for id in {first["conversationId"], second["conversationId"]}}
    context = {
        "sides": [_side("a", "From", first, recent, cards), _side("b", "To", second, recent, cards)],
        "is_same": first["spanId"] == second["spanId"],
        "diffs": differences.with_diffs(calls.compare(first["spanId"], second["spanId"]) or []),
        "texts": [
            (heading, differences.diff(read(first), read(second)), read(first) == read(second))
            for heading, read in (("Newest message", _newest_message), ("Answer", _answer))
        ],
    }
    return render(request, "traces/compare.html", context)


def _chosen(request: HttpRequest, side: str) -> str | None:
    """A pasted id wins. Picking another conversation picks its last call."""
    if pasted := params.text(request, f"{side}Id"):
        return pasted
    span_id, conversation = params.text(request, side), params.text(request, f"{side}In")
    if conversation and conversation != (span_id and rows.conversation_of(span_id)):
        return next((card["spanId"] for card in reversed(_cards(conversation))), None)
    return span_id


def _cards(conversation: str) -> list[Json]:
    if (found := conversations.transcript(conversation, limit=0, with_calls=True)) is None:
        raise Http404("This conversation is no longer kept.")
    cards: list[Json] = found["calls"]
    return cards


def _side(name: str, label: str, shown: Json, recent: list[Json], cards: dict[str, list[Json]]) -> Json:
    id = shown["conversationId"]
    is_offered = any(row["id"] == id for row in recent)
    return {
        "name": name,
        "label": label,
        "call": shown,
        "conversations": recent if is_offered else [conversations.row(id), *recent],
        "calls": [(card["spanId"], transcript.title(card)) for card in cards[id]],
    }


def _words(parts: list[Json]) -> str:
    pieces = (part.get(member) for part in parts for member in ("text", "name", "arguments"))
    return "\n".join(filter(None, pieces))


def _newest_message(shown: Json) -> str:
    return _words(shown["messages"][-1]["parts"]) if shown["messages"] else ""


def _answer(shown: Json) -> str:
    return _words(shown["response"]["parts"])
