"""Folds a conversation's events into its transcript: one item for each event."""

from collections.abc import Iterator
from typing import Any

import msgspec

from traces.times import iso
from traces.transcript import events, listed
from traces.transcript.cards import call_card, tool_card, waiting
from traces.transcript.events import Event, Payload
from traces.transcript.head import Head
from traces.transcript.log import Call, Log, ToolUse
from traces.transcript.showing import Json, as_message, compact, show_answer, show_part

MAX_INHERITED = 400  # messages listed, over all the traces
MIN_INHERITED = 4  # for each

_OF_A_CALL = (events.Request, events.Answered, events.ToolEvent)
_LEADING = (events.TraceOpened, events.TurnStarted, events.Compaction)  # They go with the call that follows.


class Transcript:
    """`window` holds the positions of the calls to show. Texts longer than `limit` are cut."""

    def __init__(self, log: Log, head: Head, window: range, limit: int | None) -> None:
        self._log, self._head, self._window, self._limit = log, head, window, limit
        self._rewritten = {call.request.base for call in log.calls.values() if call.request.rewrites_answer}
        self._endings = {
            e.payload.turn: e.payload for e in log.events if isinstance(e.payload, events.TurnEnded)
        }

    def traces(self) -> list[Json]:
        traces: dict[str, Json] = {}
        opened_at: dict[str, float] = {}
        shown = []
        for number, (trace, position, event) in enumerate(self._placed(), 1):
            if trace not in traces:
                traces[trace] = {"id": trace, "model": None, "inherited": [], "items": []}
                opened_at[trace] = event.at or max(opened_at.values(), default=0)
            if type(event.payload) is events.TraceOpened:
                opening = compact(model=event.payload.model, inheritedFrom=event.payload.takes_over_from)
                traces[trace] |= opening
            if position in self._window:
                shown.append((trace, number, event))
        self._log.fetch(hash for *_, event in shown for hash in events.shown_bodies(event.payload))
        for trace, number, event in shown:
            traces[trace]["items"].append(self._item(number, event))
        self._add_inherited(traces)
        return sorted(traces.values(), key=lambda trace: opened_at[trace["id"]])

    def _placed(self) -> Iterator[tuple[str, int, Event]]:
        """Each event with its trace, and the position of the call on whose page it goes."""
        trace, position, calls = self._log.id, 0, self._log.calls
        for event in self._log.events:
            trace, payload = event.trace or trace, event.payload
            if isinstance(payload, _OF_A_CALL) and (own := calls.get(payload.call)):
                position = own.position if own.request is payload else position
                yield trace, own.position, event
            elif position < len(calls) and isinstance(payload, _LEADING):
                yield trace, position + 1, event
            else:
                yield trace, position or 1, event

    def _add_inherited(self, traces: dict[str, Json]) -> None:
        firsts: dict[str | None, Call] = {}
        for call in self._log.calls.values():
            firsts.setdefault(call.trace, call)
        room = max(MAX_INHERITED // max(len(firsts), 1), MIN_INHERITED)
        for id, call in firsts.items():
            if id in traces and traces[id]["items"] and call.request.carried:
                history = list(enumerate(self._log.chain.hashes(call.request.call)[: call.request.carried]))
                shown = self._messages(call, history[-room:])
                kept = [message for message in shown if message["role"] != "system"]
                traces[id] |= {
                    "inherited": kept,
                    **compact(inheritedLeftOut=len(history) - len(shown) or None),
                }

    def _item(self, number: int, event: Event) -> Json:
        payload = event.payload
        kind = payload.kind if isinstance(payload, events.Unreadable) else events.KINDS[type(payload)]
        item = compact(kind=kind, event=number, at=None if event.at is None else iso(event.at))
        details = self._details(payload)
        if details is None:
            shown = (
                payload.payload if isinstance(payload, events.Unreadable) else msgspec.to_builtins(payload)
            )
            details = {"unreadable": True, "payload": shown}
        return item | details

    def _details(self, payload: Payload) -> Json | None:
        """None if the event cannot be read, or names a call or a tool that the log does not have."""
        if isinstance(payload, _OF_A_CALL):
            call = self._log.calls.get(payload.call)
            details = self._of_call(call, payload) if call else None
            return (
                {"spanId": payload.call, "turn": call.request.turn, **details} if call and details else None
            )
        if isinstance(payload, events.TurnStarted):
            ending = self._endings.get(payload.turn)
            status = ending.status if ending else "open"
            shown = {"turn": payload.turn, "status": status, "rounds": self._log.rounds[payload.turn]}
            return (
                shown if ending else shown | waiting(self._head, payload.turn, self._heard_of(payload.turn))
            )
        if isinstance(payload, events.Unreadable):
            return None
        members: Json = msgspec.to_builtins(payload)
        return members

    def _heard_of(self, turn: int) -> float | None:
        """When the last event of an open turn's latest round came."""
        call = self._head.turns[turn].call if turn in self._head.turns else None
        return next(
            (e.at for e in reversed(self._log.events) if getattr(e.payload, "call", "") == call), None
        )

    def _of_call(
        self, call: Call, payload: events.Request | events.Answered | events.ToolEvent
    ) -> Json | None:
        if isinstance(payload, events.Request):
            return call_card(self._log, call) | {"messages": self._messages(call, payload.added)}
        if isinstance(payload, events.Answered):
            return self._answer(call, payload)
        use = self._log.tools.get((payload.call, payload.part))
        return {"part": payload.part, **self._tool(call, use, payload)} if use else None

    def _answer(self, call: Call, answered: events.Answered) -> Json:
        answer = self._log.answer(answered)
        shown = show_answer(answer, answered.status, f"{answered.call}/{answered.body}", self._limit)
        echo = as_message(answer)
        index = call.request.counts[2]
        edited = answered.call in self._rewritten or any(
            self._log.is_edited_since(call, position, echo) for position in (index, index + 1)
        )
        error = answered.error and msgspec.to_builtins(answered.error)
        return shown | compact(status=answered.status, error=error, editedSince=edited)

    def _tool(self, call: Call, use: ToolUse, payload: events.ToolEvent) -> Json:
        if isinstance(payload, events.Consent):
            return compact(id=use.called.id, name=use.called.name, decision=payload.decision)
        if isinstance(payload, events.ToolResult):
            return tool_card(use) | self._result(payload)
        if isinstance(payload, events.ToolCalled) and call.answer:
            answer = self._log.answer(call.answer)
            for part in answer.parts[payload.part : payload.part + 1] if answer else ():
                shown = show_part(part, f"{payload.call}/{call.answer.body}/{payload.part}", self._limit)
                return _without(shown, "kind") | tool_card(use)
        return tool_card(use)

    def _result(self, result: events.ToolResult) -> Json:
        sender = self._log.calls.get(result.sent_by)
        message = sender and self._log.message(sender, result.message)
        if not (sender and message and result.message_part < len(message.parts)):
            return {"text": "", "verified": False}
        ref = f"{result.sent_by}/{result.message}"
        parts = [show_part(message.parts[result.message_part], f"{ref}/{result.message_part}", self._limit)]
        for index, part in enumerate(message.parts[result.message_part + 1 :], result.message_part + 1):
            if not (part.data or part.url):
                break
            parts.append(show_part(part, f"{ref}/{index}", self._limit))
        edited = self._log.is_edited_since(sender, result.index, message)
        extras = compact(files=parts[1:] or None, editedSince=edited, sentBy=result.sent_by)
        return {"text": "", "verified": True} | _without(parts[0], "kind", "id", "name") | extras

    def _messages(self, call: Call, numbered: list[tuple[int, str]]) -> list[Json]:
        return listed.show(
            self._log, [listed.Place(call, hash, index) for index, hash in numbered], self._limit
        )


def _without(members: Json, *names: str) -> dict[str, Any]:
    return {name: value for name, value in members.items() if name not in names}
