"""Stores the spans that the app or a framework timed."""

import functools

from traces.callsite import CallSite
from traces.ingest import decisions, local, strays
from traces.ingest.log import tools, turns
from traces.ingest.owners import owned
from traces.masking import mask_text, mask_value
from traces.runs.records import SpanRecord, safe_error
from traces.spans import Span
from traces.store.batch import Batch
from traces.store.run_writes import Runs
from traces.store.writer import Write


def prepare_span(span: Span) -> Write | None:
    site = {"callSite": str(span.call_site)} if span.call_site else {}
    record = SpanRecord(
        *(span.trace_id, span.span_id, mask_text(span.name), span.type, span.status),
        *(span.started_at, span.ended_at or span.started_at),
        is_root=span.parent is None,
        request_id=span.request_id,
        session_id=span.session_id,
        error=span.error and safe_error(*span.error),
        attributes=mask_value(span.attributes) | site,
    )
    return functools.partial(
        _write,
        record=owned(record, span.scope, span.parent),
        after_call_id=span.after_call_id,
        site=span.call_site,
    )


def _write(batch: Batch, record: SpanRecord, after_call_id: str | None, site: CallSite | None) -> None:
    record = local.admit(batch, record, site)
    if record.is_root:
        turns.after_run(batch, record)
    if record.type == "tool":
        tools.log_execution(batch, record, after_call_id)
        record = decisions.with_consent(batch, record, after_call_id)
        if record.is_root and strays.join_asker(batch, record, after_call_id):
            return
    batch.collector(Runs).add(record)
