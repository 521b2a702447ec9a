"""All that one call showed the model, what it got back, and how it differs from another call."""

from collections.abc import Sequence
from typing import Any

import msgspec

from traces.formats.jsontext import REFUSALS, dumps, loads
from traces.formats.neutral import Tool
from traces.transcript import changes, listed, wire
from traces.transcript.cards import call_card, change_badge, tool_card
from traces.transcript.events import Change
from traces.transcript.log import Call, Log, is_partial
from traces.transcript.sent import Sent, Setup, parse, read_setup
from traces.transcript.showing import Json, compact, searchable_text, show_answer

MAX_REQUEST_BYTES = 512 * 1024 * 1024


class Damaged(Exception):
    """A part of the request is missing or fails its hash."""


def exposure(log: Log, call: Call, limit: int | None = None) -> Json:
    shown = outline(log, call, limit)
    shown["messages"] = listed.show(log, listed.sent(log, call), limit)
    if "serverHeld" in shown:
        shown["serverHeld"]["messages"] = listed.show(log, listed.held(log, call), limit)
    return shown


def outline(log: Log, call: Call, limit: int | None = None) -> Json:
    """The exposure without its lists of messages."""
    shown = compact(
        conversationId=log.id, response=_response(log, call, limit), serverHeld=_server_held(log, call)
    )
    return call_card(log, call) | shown_setup(log, call) | shown


def shown_setup(log: Log, call: Call) -> Json:
    """A call's system prompt, tools, parameters and changes, without reading its history."""
    request, sent = call.request, _setup_only(log, call)
    parts = {"sections": sent.sections, "tools": sent.tools, "parameters": sent.parameters}
    return compact(
        sections=[msgspec.to_builtins(section) for section in sent.sections or ()],
        tools=_tools(log, sent),
        parameters=sent.parameters or {},
        changes=_detailed(log, call.previous, call, sent, request.changes),
        threadChanges=request.base_changes
        and _detailed(log, log.calls.get(request.base or ""), call, sent, request.base_changes),
        url=sent.setup and sent.setup.url,
        headers=sent.setup and sent.setup.headers,
        unreadable=sent.setup and sent.setup.unreadable,
        damaged=[name for name, part in parts.items() if part is None] or None,
    )


def _setup_only(log: Log, call: Call) -> Sent:
    request = call.request
    setup = read_setup(request.format, request.setup, log.fetch)
    return Sent(request.format, request.model, *setup, [], is_partial(request))


def _tools(log: Log, sent: Sent) -> list[Json]:
    origins = dict(sent.setup.tool_origins) if sent.setup else {}
    origins |= {use.called.name: use.ran.origin for use in log.tools.values() if use.ran and use.ran.origin}
    return [_tool(tool, origins.get(tool.name)) for tool in sent.tools or ()]


def _tool(tool: Tool, declared_origin: str | None) -> Json:
    return {"name": tool.name, "schema": tool.schema} | compact(
        origin=tool.origin or declared_origin,
        providerDefined=tool.provider_defined,
        cacheMarker=tool.cache_marker,
    )


def _response(log: Log, call: Call, limit: int | None) -> Json:
    if call.answer is None:
        return show_answer(None, "incomplete", "")
    ref = f"{call.request.call}/{call.answer.body}"
    shown = show_answer(log.answer(call.answer), call.answer.status, ref, limit)
    indexes = [index for index, part in enumerate(shown["parts"]) if part["kind"] == "tool_call"]
    for index, asked in zip(indexes, shown["toolCalls"], strict=True):
        if use := log.tools.get((call.request.call, index)):
            asked |= tool_card(use) | asked
    return shown


def _server_held(log: Log, call: Call) -> Json | None:
    request = call.request
    names = compact(previousResponseId=request.previous_response_id, serverState=request.server_state)
    if not any(names.values()):
        return None
    earlier = listed.held_calls(log, call)
    return names | {"complete": bool(earlier) and not is_partial(earlier[0].request)}


def _detailed(log: Log, earlier: Call | None, call: Call, sent: Sent, noted: Sequence[Change]) -> list[Json]:
    if earlier is None or not noted:
        return []
    in_history = [change for change in noted if change.kind.startswith("message")]
    return _with_values(
        changes.in_setup(_setup_only(log, earlier), sent), in_history, (log, earlier), (log, call)
    )


def compare(first: tuple[Log, Call], second: tuple[Log, Call]) -> list[Json]:
    """The changes from one call to any other."""
    old, new = (log.chain.hashes(call.request.call) for log, call in (first, second))
    # Messages that were only added to need no reading.
    read = _setup_only if old == new[: len(old)] else Log.sent
    before, after = read(*first), read(*second)
    return _with_values(
        changes.in_setup(before, after), changes.in_history(before, after).changes, first, second
    )


def _with_values(
    in_setup: list[changes.Difference],
    in_history: list[Change],
    first: tuple[Log, Call],
    second: tuple[Log, Call],
) -> list[Json]:
    shown = [
        compact(kind=kind, name=name)
        | {side: value for side, value in (("before", old), ("after", new)) if value is not None}
        for kind, name, old, new in in_setup
    ]
    return shown + [
        change_badge(change)
        | compact(before=_words(*first, change.before), after=_words(*second, change.after))
        for change in in_history
    ]


def _words(log: Log, call: Call, hash: str | None) -> str | None:
    message = log.message(call, hash) if hash else None
    return searchable_text(message.parts) if message else None


def request_body(log: Log, call: Call) -> bytes:
    """The body as sent, as strict JSON. One that was not JSON comes back as a JSON string."""
    setup = parse(log.body(call.request.setup), Setup)
    if setup is None:
        raise Damaged
    hashes = log.chain.hashes(call.request.call)
    wanted = [setup.envelope, *hashes, *(field.body for field in setup.fields if field.body)]
    bodies = log.fetch(wanted)
    if not bodies.keys() >= set(wanted) or sum(len(bodies[hash]) for hash in wanted) > MAX_REQUEST_BYTES:
        raise Damaged
    messages = [bodies[hash] for hash in hashes]
    history: dict[Any, bytes] = {"messages": wire.as_list(messages), "message": b"".join(messages[:1])}
    try:
        fields = [(f.path, bodies[f.body] if f.body else history[f.holds]) for f in setup.fields]
        return _strict(wire.put_together(bodies[setup.envelope], fields))
    except (KeyError, ValueError):
        raise Damaged from None


def _strict(body: bytes) -> bytes:
    try:
        msgspec.json.decode(body)
    except REFUSALS:
        try:
            return dumps(loads(body))
        except ValueError:
            return dumps(body.decode(errors="replace"))
    return body
