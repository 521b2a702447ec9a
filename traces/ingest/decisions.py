"""Attaches consent and compaction decisions to the spans that they concern."""

import functools
from collections import OrderedDict

from msgspec.structs import replace

from traces import conf
from traces.context import new_id
from traces.decisions import Decided
from traces.ingest.log import entries, tools
from traces.ingest.owners import owned
from traces.masking import mask_value
from traces.runs.records import COMPACTION_MARK, SpanRecord
from traces.store.batch import Batch
from traces.store.run_writes import Runs, read_spans
from traces.store.writer import Write

MAX_WAITING = 1000

# A decision usually comes before the span that will show it.
_consents: OrderedDict[str, str] = OrderedDict()
_compactions: OrderedDict[tuple[str | None, str | None], list[SpanRecord]] = OrderedDict()


def prepare_decision(decided: Decided) -> Write | None:
    if decided.span is None and not conf.current().observe_all:
        return None
    return functools.partial(
        _write_consent if decided.kind == "consent" else _write_compaction, decided=decided
    )


def _write_consent(batch: Batch, decided: Decided) -> None:
    call_id, decision = decided.details["callId"], decided.details["decision"]
    tools.log_consent(batch, decided)
    spans = read_spans(batch, "trace_id", [decided.span.trace_id]) if decided.span else []
    asked_at = max((span.started_at for span in spans if span.type == "model"), default=0)
    waiting = [
        span for span in spans if span.attributes.get("callId") == call_id and span.started_at >= asked_at
    ]
    if waiting:
        batch.collector(Runs).replace(
            replace(waiting[-1], attributes=waiting[-1].attributes | {"consent": decision})
        )
        return
    _consents[call_id] = decision
    if len(_consents) > MAX_WAITING:
        _consents.popitem(last=False)


def take_consent(batch: Batch, call_id: str | None) -> str | None:
    """The decision about a tool call that is now being stored. It is used up, since mocks reuse ids."""
    return _consents.pop(call_id or "", None)


def _write_compaction(batch: Batch, decided: Decided) -> None:
    entries.note_compaction(batch, decided)
    mark = SpanRecord("", new_id(), "", COMPACTION_MARK, "completed", decided.at, decided.at)
    mark = owned(replace(mark, attributes=mask_value(decided.details)), decided.scope, decided.span)
    if decided.span:
        batch.collector(Runs).add(mark)
        return
    _compactions.setdefault((mark.record_id, decided.after_call_id), []).append(mark)
    if len(_compactions) > MAX_WAITING:
        _compactions.popitem(last=False)


def adopt_compactions(batch: Batch, call: SpanRecord, after_call_id: str | None) -> None:
    """A decision made outside any run belongs to the run of the call that follows it."""
    for mark in _compactions.pop((call.record_id, after_call_id), []):
        batch.collector(Runs).add(replace(mark, trace_id=call.trace_id, parent_id=call.parent_id))
