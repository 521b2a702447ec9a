"""Appends a call to its model trace."""

import time
from dataclasses import dataclass

from traces.context import new_id
from traces.decisions import Decided
from traces.ingest.call import Call
from traces.ingest.log import bodies, content, earlier, linking, tools, turns
from traces.ingest.log.content import Content
from traces.ingest.log.linking import InRun
from traces.ingest.shelves import Shelf
from traces.masking import mask_text, mask_value
from traces.runs.findings import findings_of
from traces.runs.records import SpanRecord
from traces.safety import guard
from traces.snapshot import clip
from traces.store import erasure
from traces.store.batch import Batch
from traces.store.log.rows import link_key
from traces.store.log.writes import Conversations, title_of
from traces.store.writer import writer
from traces.times import elapsed_ms
from traces.transcript import chain, changes, events
from traces.transcript.changes import Alignment
from traces.transcript.events import Change
from traces.transcript.head import Head
from traces.transcript.sent import Sent, hash_of

# A compaction belongs to the call that follows it. By request or job, run, and the call before.
_compactions: Shelf[Decided] = Shelf()


@dataclass
class Entry:
    """A call whose place in the log is known, but which is not yet in it."""

    call: Call
    content: Content
    head: Head
    base_id: str | None  # the call that it goes on from
    base: Sent | None
    echo: range  # the messages that repeat the base's answer
    compactions: list[Decided]


def prepare(call: Call) -> Content | None:
    """The slow part, for outside any transaction. Findings need it even if no content is stored."""
    with guard("preparing a model trace"):
        return content.prepare(call)
    writer.losses["a call's content could not be stored"] += 1
    return None


def record(batch: Batch, call: Call, prepared: Content | None, placed: InRun) -> None:
    if entry := locate(batch, call, prepared, placed):
        append(batch, entry, placed.span)


def locate(batch: Batch, call: Call, prepared: Content | None, placed: InRun) -> Entry | None:
    """None if no content is to be stored."""
    if not (prepared and batch.limits.record_content):
        return None
    if not call.reported and erasure.covers(batch, call.span.started_at):
        return None
    conversations = batch.collector(Conversations)
    key = call.span.record_id, call.span.trace_id or None, call.after_call_id
    decided = _compactions.take(batch, key)
    compacted = any(decision.details["type"] == "applied" for decision in decided)
    head, base_id, echo = linking.Search(conversations, call, placed, prepared.sent).place(compacted)
    base = earlier.sent_by(conversations, head, base_id, prepared.sent)
    return Entry(call, prepared, head, base_id if base else None, base, echo, decided)


def append(batch: Batch, entry: Entry, span: SpanRecord) -> None:
    """`span` is the call as the run has it."""
    conversations = batch.collector(Conversations)
    call, head, sent = entry.call, entry.head, entry.content.sent
    aligned = (
        changes.in_history(entry.base, sent, entry.echo)
        if entry.base
        else Alignment([], changes.history_indexes(sent), 0)
    )
    as_results = tools.log_results(batch, head, entry.base_id, call, aligned.added, sent.hashes)
    added = [index for index in aligned.added if index not in as_results]
    number = _open_turn(batch, entry, aligned, bool(as_results))
    trace = _trace(conversations, head, sent.model, span)
    for decided in entry.compactions:
        conversations.append(head, trace, decided.at, events.Compaction(mask_value(decided.details)))
    if number is None:
        number = head.turn_count + 1
        # Asked again, so nothing is new: the turn still opens with its question.
        added = added or ([] if as_results or entry.echo else changes.history_indexes(sent)[-1:])
        conversations.append(head, trace, span.started_at, events.TurnStarted(number))
    request = _request(conversations, entry, span, number, aligned, added)
    bodies.hold(batch, head, call, entry.content, entry.base, request.messages)
    conversations.append(head, trace, span.started_at, request)
    head.title = head.title or title_of(content.masked_message(call, entry.content, index) for index in added)
    earlier.remember(span.span_id, sent)
    _answer(batch, head, trace, call, span, entry.content.answer, linking.answer_keys(call))


def _open_turn(batch: Batch, entry: Entry, aligned: Alignment, has_results: bool) -> int | None:
    """The turn that this call is a round of, unless it starts one."""
    number = entry.head.turn_of(entry.base_id) if entry.base_id else None
    if number is None:
        return None
    history = entry.call.history
    edited = {change.index for change in aligned.changes}
    for index in aligned.added:
        if history.entries[index].role == "user" and index >= history.reply.stop and index not in edited:
            kinds = {part.kind for part in history.message(index).parts}
            if kinds.isdisjoint(tools.RESULTS) and not (has_results and "text" not in kinds):
                turns.interrupt(batch, entry.head, number, has_results, entry.call.span.started_at)
                return None
    return number


def _trace(conversations: Conversations, head: Head, model: str | None, span: SpanRecord) -> str:
    """The trace in which the call began, opened now if another model had the conversation then."""
    at = round(span.started_at, 4)
    before = next((trace for trace in reversed(head.traces) if trace.opened_at <= at), None)
    after = next((trace for trace in head.traces if trace.opened_at > at), None)
    for neighbour in (before, after):
        if neighbour and neighbour.model == model:
            return neighbour.id
    id = new_id(4)
    conversations.append(
        head, id, at, events.TraceOpened(model, span.session_id, before.model if before else None)
    )
    return id


def _request(
    conversations: Conversations,
    entry: Entry,
    span: SpanRecord,
    turn: int,
    aligned: Alignment,
    added: list[int],
) -> events.Request:
    call, head, sent, base = entry.call, entry.head, entry.content.sent, entry.base
    listed = _listed(base, sent, aligned) if base else []
    previous_id = head.tips[-1].call if head.tips else None
    previous = (
        earlier.sent_by(conversations, head, previous_id, sent) if previous_id != entry.base_id else None
    )
    edited, reply = {change.index for change in aligned.changes}, call.history.reply
    carried = entry.echo.stop or next((i for i in aligned.added if i not in edited), len(sent.marks))
    sections = sum(not section.separator for section in sent.sections or ())
    return events.Request(
        *(span.span_id, turn, head.turns[turn].rounds + 1, call.format, entry.content.setup),
        counts=(sections, len(sent.tools or ()), len(sent.marks) - len(sent.in_prompt)),
        model=sent.model,
        messages=chain.steps(base.hashes, sent.hashes) if base else list(sent.hashes),
        base=entry.base_id,
        added=[(index, sent.hashes[index]) for index in added],
        carried=carried if aligned.shared else 0,
        changes=_listed(previous, sent, changes.in_history(previous, sent)) if previous else listed,
        base_changes=listed if previous and base else None,
        rewrites_answer=_rewrites_answer(entry, reply, aligned),
        previous_response_id=_server_id(call.prompt.previous_response_id),
        server_state=_server_id(call.prompt.server_state),
        run=span.trace_id,
        request_id=span.request_id,
        call_site=span.attributes.get("callSite"),
        reported=call.reported,
        received_at=round(time.time(), 4) if call.reported else None,
    )


def _rewrites_answer(entry: Entry, reply: range, aligned: Alignment) -> bool:
    """Whether other words of the assistant's stand right after all that the base sent."""
    if entry.echo or not (entry.base and entry.base.marks and reply.start and reply.start in aligned.added):
        return False
    return entry.content.sent.marks[reply.start - 1].identity == entry.base.marks[-1].identity


def _listed(before: Sent, after: Sent, aligned: Alignment) -> list[Change]:
    return [Change(kind, name) for kind, name, *_ in changes.in_setup(before, after)] + aligned.changes


def _server_id(id: str | None) -> str | None:
    return id and clip(mask_text(id), 1000)


def _answer(
    batch: Batch, head: Head, trace: str, call: Call, span: SpanRecord, body: str, keys: list[int]
) -> None:
    conversations, answer = batch.collector(Conversations), call.answer
    asks = bool(call.tool_calls) or any(part.kind == "approval_request" for part in answer.parts)
    answered = events.Answered(
        *(span.span_id, span.status, body, elapsed_ms(span.started_at, span.ended_at)),
        *(span.model, span.provider, None if answer.pending else span.usage, span.error),
        cost_partial="costOmits" in span.attributes,
        retries=max(len(span.attempts) - 1, 0),
        time_to_first_token=span.attributes.get("timeToFirstToken"),
        waits=(asks and span.status == "completed") or answer.pending or answer.finish_reason == "pause_turn",
        findings=findings_of(span),
        keys=keys,
    )
    conversations.append(head, trace, span.ended_at, answered)
    tools.log_calls(batch, head, trace, call, span)
    turns.after_answer(batch, head, span, is_forced=call.forces_tool)


def append_fetched(batch: Batch, fetch: Call, span: SpanRecord) -> None:
    """A background response has news. Polls that find it still running add nothing."""
    conversations = batch.collector(Conversations)
    for head, _ in [] if fetch.answer.pending else conversations.linked(link_key("call", span.span_id)):
        log = conversations.log(head)
        if log and (call := log.calls.get(span.span_id)):
            keys = [link_key("answer", fetch.history.said(fetch.answer.parts))]
            body = content.answer_body(fetch.answer)
            conversations.hold_new(head, {hash_of(body): body})
            _answer(batch, head, call.trace or "", fetch, span, hash_of(body), keys)


def note_compaction(batch: Batch, decided: Decided) -> None:
    record_id, run = decided.scope and decided.scope.record_id, decided.span and decided.span.trace_id
    _compactions.put(batch, (record_id, run, decided.after_call_id), decided)
