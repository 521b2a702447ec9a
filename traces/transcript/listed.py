"""A call's messages as a list of places, so that a page of a long history reads only its own bodies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from traces.transcript.chain import CUT
from traces.transcript.log import Call, Log, is_partial
from traces.transcript.sent import prompt_indexes
from traces.transcript.showing import Json, as_message, compact, show_message

_FIRST_FETCH = 8


class Place(NamedTuple):
    call: Call
    hash: str
    number: int | None  # its index in the request, or None for the call's answer


def sent(log: Log, call: Call) -> list[Place]:
    """The request's messages, but for those that make its system prompt."""
    hashes = log.chain.hashes(call.request.call)
    in_prompt = set(prompt_indexes(_roles(log, call, hashes)))
    return [Place(call, hash, index) for index, hash in enumerate(hashes) if index not in in_prompt]


def _roles(log: Log, call: Call, hashes: list[str]) -> Iterator[str]:
    """The model has mostly spoken within the first few, and then the rest are not asked for."""
    for part in (hashes[:_FIRST_FETCH], hashes[_FIRST_FETCH:]):
        log.fetch(part)
        yield from (message.role if (message := log.message(call, hash)) else "" for hash in part)


def held_calls(log: Log, call: Call) -> list[Call]:
    """The earlier calls that were not sent again because the server had them, as far as Warlock saw them."""
    lineage = [call.request]
    for earlier in log.chain.lineage(call.request.base):
        if not is_partial(lineage[-1]):
            break
        lineage.append(earlier)
    return [log.calls[earlier.call] for earlier in reversed(lineage[1:])]


def held(log: Log, call: Call) -> list[Place]:
    """The messages and answers of the `held_calls`."""
    calls = held_calls(log, call) if is_partial(call.request) else []
    log.fetch(hash for earlier in calls for hash in log.chain.hashes(earlier.request.call))
    places = []
    for earlier in calls:
        places += sent(log, earlier)
        places += [Place(earlier, earlier.answer.body, None)] if earlier.answer else []
    return places


def show(log: Log, places: Sequence[Place], limit: int | None) -> list[Json]:
    log.fetch(place.hash for place in places)
    return [_show(log, *place, limit) for place in places]


def _show(log: Log, call: Call, hash: str, index: int | None, limit: int | None) -> Json:
    message = as_message(log.answer(call.answer)) if index is None else log.message(call, hash)
    shown = show_message(message, f"{call.request.call}/{hash}", limit)
    if index is not None:
        shown |= compact(
            index=index, editedSince=log.is_edited_since(call, index, message), restLeftOut=hash == CUT
        )
    return shown
