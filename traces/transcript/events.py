"""The events of a model trace. Content is in bodies, which events name by hash. See docs/export-format.md."""

from contextlib import suppress
from operator import attrgetter
from typing import Annotated, Any, NamedTuple, Union

import msgspec
from msgspec import Meta, Raw, Struct

from traces.formats.jsontext import REFUSALS, dumps, loads
from traces.formats.neutral import Error
from traces.runs.usage import COUNTS, Usage
from traces.shapes import Decision, Status

Time = Annotated[float, Meta(ge=0, le=1e11)]
Count = Annotated[int, Meta(ge=0, le=2**40)]
Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
# A message, or a start and a stop in the list of an earlier call.
Step = Hash | tuple[Count, Count]


class Payload(Struct, omit_defaults=True, rename="camel", gc=False):
    pass


class TraceOpened(Payload):
    model: str | None = None
    session_id: str | None = None
    takes_over_from: str | None = None  # a model


class TurnStarted(Payload):
    turn: Count


class Change(Payload):
    kind: str
    name: str | None = None
    index: Count | None = None  # of a message in this call
    earlier_index: Count | None = None  # and in the earlier one
    count: Count | None = None
    before: Hash | None = None
    after: Hash | None = None


class Request(Payload):
    call: str
    turn: Count
    round: Count
    format: str
    setup: Hash
    counts: tuple[Count, Count, Count]  # sections, tools and messages
    model: str | None = None
    messages: list[Step] = []
    base: str | None = None  # the call that it goes on from, and whose list `messages` refers to
    added: list[tuple[Count, Hash]] = []  # the messages that no earlier event shows, by index
    carried: Count = 0  # how many entries of the list are history that the base had
    changes: list[Change] = []
    base_changes: list[Change] | None = None  # only if the base is not the previous call
    rewrites_answer: bool = False  # the history has other words in place of the base's answer
    previous_response_id: str | None = None
    server_state: str | None = None
    run: str | None = None
    request_id: str | None = None
    call_site: str | None = None
    reported: bool = False  # by the app's telemetry, rather than seen on the wire
    received_at: float | None = None  # when that report came, which may be long after the call


class Answered(Payload):
    """The whole answer, or the part that arrived. A background call has a second one when it finishes."""

    call: str
    status: Status
    body: Hash
    duration: float = 0
    model: str | None = None
    provider: str | None = None
    usage: Usage | None = None
    error: Error | None = None
    retries: Count = 0
    time_to_first_token: float | None = None
    waits: bool = False  # for tools, an approval or a later fetch
    findings: list[dict[str, Any]] = []
    keys: list[int] = []  # by which a later call finds this one; the first names the answer alone
    cost_partial: bool = False  # its cost leaves out a fee


class ToolEvent(Payload):
    call: str  # that asked for the tool
    part: Count  # of its answer


class ToolCalled(ToolEvent):
    name: str
    id: str | None = None


class Consent(ToolEvent):
    decision: Decision


class ToolRan(ToolEvent):
    status: Status
    duration: float
    span: str
    origin: str | None = None
    error: Error | None = None


class ToolResult(ToolEvent):
    sent_by: str  # a call
    format: str  # that call's
    index: Count
    message: Hash
    message_part: Count
    is_error: bool = False


class Compaction(Payload):
    decision: dict[str, Any]


class TurnEnded(Payload):
    turn: Count
    status: Status
    rounds: Count


class Unreadable(Payload):
    """Stands for an event of an unknown kind, or one whose payload does not fit its kind."""

    kind: str
    payload: Any


KINDS: dict[type[Payload], str] = {
    TraceOpened: "trace-opened",
    TurnStarted: "turn-started",
    Request: "request",
    Answered: "answer",
    ToolCalled: "tool-called",
    Consent: "consent",
    ToolRan: "tool-ran",
    ToolResult: "tool-result",
    Compaction: "compaction",
    TurnEnded: "turn-ended",
}


class Event(NamedTuple):
    trace: str | None
    at: float | None
    payload: Payload


class _Envelope(Struct):
    kind: str
    payload: Raw = Raw(b"null")
    trace: str | None = None
    at: Time | None = None


_counts = attrgetter(*COUNTS)
_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_DECODERS = {kind: msgspec.json.Decoder(payload).decode for payload, kind in KINDS.items()}


_Known: Any = Union[  # noqa: UP007
    tuple(
        msgspec.defstruct(
            kind, [("trace", str), ("at", Time), ("payload", payload)], tag_field="kind", tag=kind, gc=False
        )
        for payload, kind in KINDS.items()
    )
]
_decode_known = msgspec.json.Decoder(_Known).decode_lines


def shown_bodies(payload: Payload) -> list[str]:
    """The hashes of the bodies that an event's item of the transcript shows."""
    if isinstance(payload, Request):
        return [hash for _, hash in payload.added]
    if isinstance(payload, Answered):
        return [payload.body]
    return [payload.message] if isinstance(payload, ToolResult) else []


def encode(trace: str, at: float, payload: Payload) -> bytes:
    return dumps({"kind": KINDS[type(payload)], "trace": trace, "at": at, "payload": payload})


def decode_lines(lines: bytes) -> list[Event]:
    """Never raises: what cannot be read comes back as `Unreadable`."""
    with suppress(*REFUSALS):
        log = [Event(event.trace, event.at, event.payload) for event in _decode_known(lines)]
        if all(_is_plausible(event.payload) for event in log):
            return log
    return [_decode(line) for line in lines.split(b"\n")]


def _decode(data: bytes) -> Event:
    try:
        envelope = _decode_envelope(data)
    except REFUSALS:
        return Event(None, None, _unreadable(data))
    try:
        payload: Payload = _DECODERS[envelope.kind](envelope.payload)
    except (KeyError, *REFUSALS):
        payload = _unreadable(data)
    if not _is_plausible(payload):
        payload = _unreadable(data)
    return Event(envelope.trace, envelope.at, payload)


def _is_plausible(payload: Payload) -> bool:
    """A cost such as NaN, or a count past any float, would break every total and every list that shows it."""
    if type(payload) is not Answered or not (usage := payload.usage):
        return True
    for count in _counts(usage):
        if count and not 0 < count < 2**53:
            return False
    for share in msgspec.structs.astuple(usage.cost) if usage.cost else ():
        if share is not None and not (share.is_finite() and share.adjusted() < 12):
            return False
    return True


def _unreadable(data: bytes) -> Unreadable:
    try:
        whole = loads(data)
    except ValueError:
        whole = None
    if not isinstance(whole, dict):
        return Unreadable("unreadable", data.decode(errors="replace"))
    return Unreadable(str(whole.get("kind")), whole.get("payload"))
