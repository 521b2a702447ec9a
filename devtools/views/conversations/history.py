"""An opened call's messages, a stretch at a time from the newest."""

from devtools.views.conversations.recorded import MAX_TEXT_CHARACTERS, message_row
from devtools.views.links import href
from traces.transcript import listed
from traces.transcript.log import Call, Log
from traces.transcript.showing import Json

NEWEST_MESSAGES = 20
EARLIER_MESSAGES = 200


def newest(log: Log, call: Call, places: list[listed.Place], *, is_held: bool) -> Json:
    return earlier(log, call, places, len(places), NEWEST_MESSAGES, is_held=is_held)


def earlier(
    log: Log,
    call: Call,
    places: list[listed.Place],
    stop: int,
    count: int = EARLIER_MESSAGES,
    *,
    is_held: bool,
) -> Json:
    """The last messages before `stop`, and the address of those before them."""
    stop = min(stop, len(places))
    start = max(stop - count, 0)
    prefix = f"call-{call.position}-{'held' if is_held else 'message'}"
    # Changes and findings name messages by their place in the request.
    is_named = call.request.changes or (call.answer and call.answer.findings)
    is_numbered = not is_held and bool(is_named or len(places) > NEWEST_MESSAGES)
    rows = [
        message_row(message, f"{prefix}-{n}", is_open=not is_held and n == len(places) - 1)
        | {"number": is_numbered and message["index"] + 1}
        for n, message in enumerate(listed.show(log, places[start:stop], MAX_TEXT_CHARACTERS), start)
    ]
    url = href("traces/-/messages", call=call.request.call, stop=start, held=int(is_held))
    return {"rows": rows, "total": len(places), "earlier": start, "earlier_url": url}
