"""Attaches consent and compaction decisions to the spans that they concern."""

import functools
from typing import NamedTuple

from msgspec.structs import replace

from traces import conf
from traces.context import new_id
from traces.decisions import Decided
from traces.ingest import stand_ins
from traces.ingest.handoffs import Asked, asked_by
from traces.ingest.log import entries, tools
from traces.ingest.owners import owned
from traces.ingest.shelves import Shelf
from traces.masking import mask_value
from traces.runs.records import COMPACTION_MARK, SpanRecord
from traces.store.batch import Batch
from traces.store.run_writes import Runs
from traces.store.spans import back_to, read_spans
from traces.store.writer import Write


class _Consent(NamedTuple):
    decision: str
    at: float
    trace_id: str | None
    request_id: str | None
    after_own_call: bool  # If not, it may come from elsewhere: say, the view behind an Approve button.

    def concerns(self, span: SpanRecord, asked: Asked | None) -> bool:
        """Mocks reuse ids, so the id alone does not say."""
        if self.trace_id == span.trace_id:
            return True
        is_stale = asked is not None and self.at < asked.started_at
        return not is_stale and (self.request_id == span.request_id or not self.after_own_call)


# A decision usually comes before the span that will show it.
_consents: Shelf[_Consent] = Shelf()  # by the tool call's id
_compactions: Shelf[SpanRecord] = Shelf()  # by record, and the call before
# The ids of spans that were timed outside any run, by record, the call before and the tool call's id.
_undecided: Shelf[str] = Shelf()


def prepare_decision(decided: Decided) -> Write | None:
    if decided.span is None and not conf.current().observe_all:
        return None
    return functools.partial(
        _write_consent if decided.kind == "consent" else _write_compaction, decided=decided
    )


def _write_consent(batch: Batch, decided: Decided) -> None:
    call_id, decision = decided.details["callId"], decided.details["decision"]
    tools.log_consent(batch, decided)
    if stored := _stored_tools(batch, decided):
        attributes = stored[-1].attributes | {"consent": decision}
        batch.collector(Runs).replace(replace(stored[-1], attributes=attributes))
        return
    span, scope = decided.span, decided.scope
    run, request_id = (
        (span.trace_id, span.request_id) if span else (None, scope.request_id if scope else None)
    )
    consent = _Consent(decision, decided.at, run, request_id, decided.after_call_id is not None)
    _consents.put(batch, call_id, consent)
    if call_id and not (span and span.attributes.get("callId") == call_id):
        stand_ins.show(batch, decided, consent.concerns)


def _stored_tools(batch: Batch, decided: Decided) -> list[SpanRecord]:
    """The spans of the tool call, if they came before the decision and after the last model call."""
    call_id = decided.details["callId"]
    if decided.span is None:
        key = (decided.scope and decided.scope.record_id, decided.after_call_id, call_id)
        shelved = _undecided.look if decided.details["decision"] == "requested" else _undecided.take
        return read_spans(batch, "span_id", shelved(batch, key))
    spans = back_to(batch, decided.span.trace_id, _last_asked_at)
    asked_at = _last_asked_at(spans)
    return [
        span
        for span in spans
        if span.attributes.get("callId") == call_id
        and span.started_at >= asked_at
        and "undispatched" not in span.attributes
    ]


def _last_asked_at(spans: list[SpanRecord]) -> float:
    return max((span.started_at for span in spans if span.type == "model"), default=0)


def take_consent(batch: Batch, call_id: str | None, span: SpanRecord, asked: Asked | None) -> str | None:
    """Use up the decisions about a tool call of this span's run, and give the last."""
    decision = None
    for consent in _consents.take(batch, call_id):
        if consent.concerns(span, asked):
            decision = consent.decision
        else:
            _consents.put(batch, call_id, consent)
    return decision


def with_consent(batch: Batch, tool: SpanRecord, after_call_id: str | None) -> SpanRecord:
    """A timed tool, with what has been decided about it so far."""
    if not isinstance(call_id := tool.attributes.get("callId"), str):
        return tool
    asked = asked_by(batch, after_call_id) if after_call_id and _consents.look(batch, call_id) else None
    consent = take_consent(batch, call_id, tool, asked if asked and call_id in dict(asked.tools) else None)
    if tool.is_root and consent in (None, "requested"):
        _undecided.put(batch, (tool.record_id, after_call_id, call_id), tool.span_id)
    return replace(tool, attributes={"consent": consent} | tool.attributes) if consent else tool


def _write_compaction(batch: Batch, decided: Decided) -> None:
    entries.note_compaction(batch, decided)
    mark = SpanRecord("", new_id(), "", COMPACTION_MARK, "completed", decided.at, decided.at)
    mark = owned(replace(mark, attributes=mask_value(decided.details)), decided.scope, decided.span)
    if decided.span:
        batch.collector(Runs).add(mark)
        return
    _compactions.put(batch, (mark.record_id, decided.after_call_id), mark)


def adopt_compactions(batch: Batch, call: SpanRecord, after_call_id: str | None) -> None:
    """A decision made outside any run belongs to the run of the call that follows it."""
    for mark in _compactions.take(batch, (call.record_id, after_call_id)):
        batch.collector(Runs).add(replace(mark, trace_id=call.trace_id, parent_id=call.parent_id))
