"""One conversation's events, with the look-ups that its views share. Bodies are fetched only when shown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from traces.formats.neutral import Answer, Message
from traces.formats.reading import read_message
from traces.transcript import events
from traces.transcript.chain import Chain
from traces.transcript.events import Event
from traces.transcript.head import MAX_WAITING_TOOLS
from traces.transcript.sent import Fetch, Mark, Sent, mark_of, parse, read_setup


@dataclass(slots=True)
class Call:
    request: events.Request
    position: int  # from 1
    trace: str | None
    started_at: float | None
    previous: "Call | None"
    answer: events.Answered | None = None
    tools: list["ToolUse"] = field(default_factory=list)


@dataclass(slots=True)
class ToolUse:
    """All that the log says of one tool call."""

    called: events.ToolCalled
    consents: list[str] = field(default_factory=list)
    ran: events.ToolRan | None = None
    result: events.ToolResult | None = None
    is_followed: bool = True  # false if so many came with it that no result was looked for


class Log:
    def __init__(self, id: str, log: Sequence[Event], fetch: Fetch) -> None:
        self.id, self.events, self._fetch = id, log, fetch
        self.calls: dict[str, Call] = {}
        self.tools: dict[tuple[str, int], ToolUse] = {}
        self.rounds: Counter[int] = Counter()  # by turn
        self._bodies: dict[str, bytes | None] = {}
        self._messages: dict[tuple[str, str], Message] = {}
        self._answers: dict[str, Answer | None] = {}
        latest = None
        for trace, at, payload in log:
            if isinstance(payload, events.Request) and payload.call not in self.calls:
                latest = self.calls[payload.call] = Call(payload, len(self.calls) + 1, trace, at, latest)
                self.rounds[payload.turn] += 1
            elif isinstance(payload, events.Answered) and payload.call in self.calls:
                self.calls[payload.call].answer = payload
            elif isinstance(payload, events.ToolEvent):
                self._note_tool(payload)
        self.chain = Chain({id: call.request for id, call in self.calls.items()})

    def _note_tool(self, event: events.ToolEvent) -> None:
        if isinstance(event, events.ToolCalled):
            self.tools[event.call, event.part] = ToolUse(event)
            if call := self.calls.get(event.call):
                call.tools.append(self.tools[event.call, event.part])
                if len(call.tools) > MAX_WAITING_TOOLS:
                    call.tools[-MAX_WAITING_TOOLS - 1].is_followed = False
        elif use := self.tools.get((event.call, event.part)):
            if isinstance(event, events.Consent):
                use.consents.append(event.decision)
            elif isinstance(event, events.ToolRan):
                use.ran = event
            elif isinstance(event, events.ToolResult):
                use.result = event

    def fetch(self, hashes: Iterable[str]) -> dict[str, bytes]:
        """The bodies that pass their hash. Ask for many at once before showing them one by one."""
        wanted = list(hashes)
        if missing := {hash for hash in wanted if hash not in self._bodies}:
            self._bodies |= dict.fromkeys(missing) | dict(self._fetch(missing))
        return {hash: body for hash in wanted if (body := self._bodies[hash]) is not None}

    def body(self, hash: str) -> bytes | None:
        return self._bodies[hash] if hash in self._bodies else self.fetch([hash]).get(hash)

    def message(self, call: Call, hash: str) -> Message | None:
        key = call.request.format, hash
        if key not in self._messages and (body := self.body(hash)) is not None:
            self._messages[key] = read_message(key[0], body)
        return self._messages.get(key)

    def answer(self, answered: events.Answered | None) -> Answer | None:
        if answered and answered.body not in self._answers:
            self._answers[answered.body] = parse(self.body(answered.body), Answer)
        return self._answers[answered.body] if answered else None

    def sent(self, call: Call, known: Iterable[Mark] = ()) -> Sent:
        """The messages among those `known` need not be read."""
        request = call.request
        hashes = self.chain.hashes(request.call)
        by_hash = {mark.hash: mark for mark in known}
        self.fetch([request.setup, *(hash for hash in hashes if hash not in by_hash)])
        marks = [by_hash.get(hash) or mark_of(hash, self.message(call, hash)) for hash in hashes]
        setup = read_setup(request.format, request.setup, self.fetch)
        return Sent(request.format, request.model, *setup, marks, is_partial(request))

    def is_edited_since(self, call: Call, index: int, message: Message | None) -> bool:
        """Whether a later call sent other words in place of this message."""
        if message is None or not self._edits:
            return False
        identity = mark_of("", message).identity
        later = [old for position, old in self._edits.get(identity, ()) if position > call.position]
        # Dropping messages shifts the rest, so the index counts only where the same words came twice.
        return index in later or (bool(later) and self._times_added[identity] <= 1)

    @cached_property
    def _edits(self) -> dict[bytes, list[tuple[int, int | None]]]:
        """By a message's identity: the position of the call that edited it, and the index that it had."""
        edited = [
            (call.position, base, change.earlier_index, change.before)
            for call in self.calls.values()
            if (base := self.calls.get(call.request.base or ""))
            for change in thread_changes(call.request)
            if change.before
        ]
        self.fetch(hash for *_, hash in edited)
        edits = defaultdict(list)
        for position, base, index, hash in edited:
            edits[mark_of(hash, self.message(base, hash)).identity].append((position, index))
        return edits

    @cached_property
    def _times_added(self) -> Counter[bytes]:
        added = [(call, hash) for call in self.calls.values() for _, hash in call.request.added]
        results = [use.result for use in self.tools.values() if use.result]
        added += [(self.calls[r.sent_by], r.message) for r in results if r.sent_by in self.calls]
        self.fetch(hash for _, hash in added)
        return Counter(mark_of(hash, self.message(call, hash)).identity for call, hash in added)


def is_partial(request: events.Request) -> bool:
    return holds_history(request.format, request.previous_response_id, request.server_state)


def holds_history(format: str, previous_response_id: str | None, server_state: str | None) -> bool:
    """Whether the server keeps the earlier messages. Gemini's cached content is a shared prefix instead."""
    return bool(previous_response_id or (server_state and not format.startswith("gemini")))


def thread_changes(request: events.Request) -> list[events.Change]:
    return request.changes if request.base_changes is None else request.base_changes
