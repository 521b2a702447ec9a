"""How the rounds of a tool loop find each other: a call that asks for tools leaves keys, and the next claims one."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import msgspec

from traces.formats.jsontext import dumps
from traces.formats.neutral import Part
from traces.ingest.call import Call
from traces.runs.records import SpanRecord
from traces.store.batch import Batch
from traces.store.models.runs import Handoff
from traces.transcript.history import MAX_REARRANGED, History

MAX_CANDIDATES = 200
MIN_RANDOM_ID_LENGTH = 20  # A mock's "call_1" is shorter, and most providers' ids are longer.
RECENT_MESSAGES = 4
_ANY = "any"  # the key that every call leaves


class Asked(msgspec.Struct):
    """A call that asked for tools. It holds their names and ids, not their arguments."""

    trace_id: str
    span_id: str
    in_explicit_run: bool
    round: int
    started_at: float
    ended_at: float
    tools: list[tuple[str | None, str]]
    landmarks: list[bytes] = []  # hashes of its first message and its last few


class Found(NamedTuple):
    """A call that may be the round before."""

    asked: Asked
    answered: bool  # whether another call has brought its results already
    results: list[Part]

    @property
    def ids_agree(self) -> bool:
        ids = {id for id, _ in self.asked.tools}
        return not any(ids) or {result.id for result in self.results} <= ids

    @property
    def fit(self) -> tuple[bool, bool]:
        return self.ids_agree, not self.answered


_decode = msgspec.json.Decoder(Asked).decode


def leave(batch: Batch, call: Call, span: SpanRecord, tools: list[tuple[str | None, str]]) -> None:
    """Leave the keys by which the next round will find this one."""
    history, parts = call.history, call.answer.parts
    requests = [part for part in parts if part.kind in ("tool_call", "approval_request")]
    if not requests:
        return
    messages = _identities(history)
    asked = Asked(
        *(span.trace_id, span.span_id, bool(span.parent_id), span.attributes["round"]),
        *(span.started_at, span.ended_at, tools, messages[:1] + messages[1:][-RECENT_MESSAGES:]),
    )
    said, whole = history.said_and_key(parts)
    keys = [_ANY, whole, said, call.response_id, _server_key(call, requests)]
    if len(tools) > 1:
        keys += [history.key([part]) for part in call.tool_calls[:MAX_REARRANGED]]
    for key in dict.fromkeys(filter(None, keys)):
        data = dumps(asked) if key == _ANY else b""  # once, or a long loop's keys outweigh its content
        batch.insert(Handoff, key=_scoped(key, span), trace_id=span.trace_id, span_id=span.span_id, data=data)


def claim(batch: Batch, call: Call) -> Found | None:
    """The call that asked for the results that this one brings."""
    found = _by_history(batch, call)
    if found is None or not all(found.fit):
        # A trimmed history may look just like that of an earlier round.
        rivals = filter(None, (found, _by_answer(batch, call)))
        found = max(rivals, key=lambda rival: rival.fit, default=None)
    if found and not found.answered:
        batch.sql("UPDATE warlock_handoff SET answered = %s WHERE span_id = %s", [True, found.asked.span_id])
    return found


def asked_by(batch: Batch, span_id: str) -> Asked | None:
    rows = batch.select(Handoff, "data", "span_id", [span_id])
    return next((_decode(data) for (data,) in rows if data), None)


def asker_of(batch: Batch, tool: SpanRecord, after_call_id: str | None) -> Asked | None:
    """The call that asked for a tool which was timed outside any run, if that call is in none either."""
    call_id = tool.attributes.get("callId", "")

    def askers(condition: str, *values: object) -> list[Asked]:
        statement = f"SELECT data FROM warlock_handoff WHERE {condition}"
        rows = batch.sql(statement, [_scoped(_ANY, tool), *values], reads=[Handoff])
        calls = (_decode(data) for (data,) in rows)
        return [asked for asked in calls if not asked.in_explicit_run and asked.started_at <= tool.started_at]

    # `|| ''` keeps the query off the index of keys, where all background calls share this one.
    for asked in askers("key || '' = %s AND span_id = %s", after_call_id):
        if any(name == tool.name or id == call_id for id, name in asked.tools):
            return asked
    # The call was made in another thread or task, or others have followed it. A name counts only within a request.
    if not (call_id or tool.request_id):
        return None
    waiting = [
        asked
        for asked in askers("key = %s AND NOT answered ORDER BY seq DESC LIMIT %s", MAX_CANDIDATES)
        if any(id == call_id if call_id else name == tool.name for id, name in asked.tools)
    ]
    return waiting[0] if len(waiting) == 1 else None


def still_asking(batch: Batch, call_id: str) -> list[Asked]:
    """The recent calls, of any request, that await the result of a tool call with this id. The newest first."""
    rows = batch.sql(
        "SELECT data FROM (SELECT seq, data, answered FROM warlock_handoff ORDER BY seq DESC LIMIT %s) recent "
        "WHERE NOT answered AND LENGTH(data) > 0 ORDER BY seq DESC",
        [10 * MAX_CANDIDATES],
        reads=[Handoff],
    )
    return [asked for (data,) in rows if call_id in dict((asked := _decode(data)).tools)]


def _identities(history: History) -> list[bytes]:
    return [entry.identity for entry in history.entries if entry.identity]


def _server_key(call: Call, parts: list[Part]) -> str | None:
    state = call.prompt.server_state
    return state and " ".join([state, *sorted(part.id or "" for part in parts)])


def _scoped(key: str, span: SpanRecord) -> str:
    return f"{span.request_id or ''} {key}"[:600]


class _Lead(NamedTuple):
    key: str  # that the round before may have left
    results: list[Part]
    only_last_call: bool = False  # whether it counts only if that round was this thread's or task's last call


def _leads(call: Call) -> Iterator[_Lead]:
    """The likeliest first."""
    history = call.history
    if results := _results(history.added_parts()):
        keys = (history.continues(), call.prompt.previous_response_id, _server_key(call, results))
        yield from (_Lead(key, results) for key in keys if key)
        yield from (_Lead(key, _results(parts)) for key, parts in history.rearranged())
    elif call.after_call_id and history.follows_results():
        # Mistral takes no user message after a result, so apps make up an answer to put between the two.
        for key, parts in islice(history.rearranged(), 1):
            yield _Lead(key, _results(parts), only_last_call=True)


def _results(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.kind in ("tool_result", "approval_response")]


def _by_history(batch: Batch, call: Call) -> Found | None:
    def follows(found: Found) -> bool:
        return found.asked.span_id == call.after_call_id

    for lead in _leads(call):
        candidates = _candidates(batch, call, lead.key, lead.results)
        if candidates := [found for found in candidates if follows(found) or not lead.only_last_call]:
            # Identical loops may run side by side, and ids may be missing or reused.
            return max(candidates, key=lambda found: (follows(found), *found.fit))
    return None


def _by_answer(batch: Batch, call: Call) -> Found | None:
    """For a history that was trimmed or edited. The answer alone proves little, so something else must agree."""
    history = call.history
    if not ((results := _results(history.added_parts())) and (said := history.reply_said())):
        return None
    same_answer = _candidates(batch, call, said, results)
    candidates = [found for found in same_answer if found.ids_agree]
    for found in candidates:
        follows = found.asked.span_id == call.after_call_id
        if follows and not set(found.asked.landmarks).isdisjoint(_identities(history)):
            return found
    if len(candidates) == 1 and any(
        len(id or "") >= MIN_RANDOM_ID_LENGTH for id, _ in candidates[0].asked.tools
    ):
        return candidates[0]
    return None


def _candidates(batch: Batch, call: Call, key: str, results: list[Part]) -> list[Found]:
    """The newest first."""
    rows = batch.sql(
        "SELECT answered, (SELECT data FROM warlock_handoff WHERE span_id = keyed.span_id AND LENGTH(data) > 0 "
        "ORDER BY seq DESC LIMIT 1) FROM warlock_handoff keyed WHERE key = %s ORDER BY seq DESC LIMIT %s",
        [_scoped(key, call.span), MAX_CANDIDATES],
        reads=[Handoff],
    )
    return [
        Found(asked, bool(answered), results)
        for answered, data in rows
        if (asked := _decode(data)).started_at <= call.span.started_at
        and (asked.trace_id == call.span.trace_id if call.span.trace_id else not asked.in_explicit_run)
    ]
