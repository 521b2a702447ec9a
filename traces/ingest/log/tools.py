"""Logs tool calls, and what became of them: consent, their execution, and the results that the model was sent."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from traces.decisions import Decided
from traces.formats.neutral import Part
from traces.ingest.call import Call
from traces.ingest.log import turns
from traces.ingest.shelves import Shelf
from traces.ingest.tool_calls import pair, tool_name
from traces.masking import mask_text
from traces.runs.records import SpanRecord
from traces.snapshot import clip
from traces.store.batch import Batch
from traces.store.log.rows import link_key
from traces.store.log.writes import Conversations
from traces.times import elapsed_ms
from traces.transcript import events
from traces.transcript.head import Ask, Head

RESULTS = ("tool_result", "approval_response")


class _Early(NamedTuple):
    """News of a tool that came before its call was stored, as when the app acts on a stream that is still open."""

    at: float
    kind: type[events.ToolEvent]
    details: tuple[Any, ...]


_early: Shelf[_Early] = Shelf()  # by the tool call's id


def log_calls(batch: Batch, head: Head, trace: str, call: Call, span: SpanRecord) -> None:
    """One event for each tool that the answer asked for in full."""
    conversations, whole = batch.collector(Conversations), call.tool_calls
    for index, part in enumerate(call.answer.parts):
        if part.kind == "approval_request" or any(part is asked for asked in whole):
            call_id = part.id and clip(mask_text(part.id), 500)
            called = events.ToolCalled(span.span_id, index, tool_name(part), call_id)
            conversations.append(head, trace, span.ended_at, called)
            if part.kind == "approval_request":
                conversations.append(
                    head, trace, span.ended_at, events.Consent(span.span_id, index, "requested")
                )
            for at, kind, details in _early.take(batch, part.id):
                if at >= span.started_at:  # Mocks reuse ids.
                    conversations.append(head, trace, at, kind(span.span_id, index, *details))


def log_results(
    batch: Batch, head: Head, base: str | None, call: Call, added: Sequence[int], hashes: Sequence[str]
) -> set[int]:
    """Pair the results among the added messages with their calls. Returns the messages that this shows in full."""
    asks = [ask for ask in head.asks if ask.call == base]
    if not asks:
        return set()
    places = {
        id(part): (index, number)
        for index in added
        for number, part in enumerate(call.history.message(index).parts)
        if part.kind in RESULTS
    }
    left = [call.history.message(index).parts[number] for index, number in places.values()]
    conversations, span, paired = batch.collector(Conversations), call.span, set()
    for position, result in pair([(ask.id, ask.name) for ask in asks], left, call.history.reply_parts()):
        ask, (index, number) = asks[position], places[id(result)]
        for event in _about_result(ask, result, call, index, hashes[index], number):
            conversations.append(head, ask.trace, span.started_at, event)
        paired.add(index)
    unpaired = {places[id(part)][0] for part in left}
    return {index for index in paired - unpaired if call.history.entries[index].role == "tool"}


def _about_result(
    ask: Ask, result: Part, sender: Call, index: int, hash: str, part: int
) -> Iterator[events.ToolEvent]:
    if result.kind == "approval_response":
        yield events.Consent(ask.call, ask.part, "denied" if result.is_error else "approved")
    yield events.ToolResult(
        ask.call, ask.part, sender.span.span_id, sender.format, index, hash, part, result.is_error
    )


def log_consent(batch: Batch, decided: Decided) -> None:
    call_id, span = decided.details["callId"], decided.span
    session_id, run = (span.session_id, span.trace_id) if span else (None, None)
    news = _Early(decided.at, events.Consent, (decided.details["decision"],))
    found = _by_id(batch, call_id, session_id, run, decided.after_call_id)
    _log(batch, news, call_id, found)
    if found:
        scope = decided.scope
        turns.after_consent(batch, found[0], found[1].call, run or (scope.record_id if scope else None))


def log_execution(batch: Batch, tool: SpanRecord, after_call_id: str | None) -> None:
    """A tool that no model asked for is left out."""
    call_id, origin = tool.attributes.get("callId"), tool.attributes.get("origin")
    duration = elapsed_ms(tool.started_at, tool.ended_at)
    details = (tool.status, duration, tool.span_id, origin if isinstance(origin, str) else None, tool.error)
    call_id = call_id if isinstance(call_id, str) else None
    found = _by_id(batch, call_id, tool.session_id, tool.trace_id, after_call_id) if call_id else None
    _log(
        batch,
        _Early(tool.ended_at, events.ToolRan, details),
        call_id,
        found or _by_name(batch, tool, after_call_id),
    )


def _log(batch: Batch, news: _Early, call_id: str | None, found: tuple[Head, Ask] | None) -> None:
    if found:
        head, ask = found
        batch.collector(Conversations).append(
            head, ask.trace, news.at, news.kind(ask.call, ask.part, *news.details)
        )
    elif call_id:
        _early.put(batch, call_id, news)


def _by_id(
    batch: Batch, call_id: str | None, session_id: str | None, run: str | None, after_call_id: str | None
) -> tuple[Head, Ask] | None:
    candidates = [
        (head, ask)
        for head, call in batch.collector(Conversations).linked(
            link_key("tool", call_id or ""), likely=after_call_id
        )
        for ask in head.asks
        if (ask.call, ask.id) == (call, call_id) and (not session_id or head.session_id in (None, session_id))
    ]
    return max(
        candidates, key=lambda found: (found[0].run == run, found[1].call == after_call_id), default=None
    )


def _by_name(batch: Batch, tool: SpanRecord, after_call_id: str | None) -> tuple[Head, Ask] | None:
    conversations = batch.collector(Conversations)
    heads = (
        [head for head, _ in conversations.linked(link_key("call", after_call_id))] if after_call_id else []
    )
    heads += conversations.heads(turns.open_in_run.look(batch, tool.trace_id)[:-9:-1]).values()
    has_id = "callId" in tool.attributes
    candidates = [
        (head, ask)
        for head in heads
        for ask in head.asks
        if ask.name == tool.name
        and not (ask.ran or (has_id and ask.id))
        and head.turn_of(ask.call) is not None
    ]
    return max(candidates, key=lambda found: found[1].call == after_call_id, default=None)
