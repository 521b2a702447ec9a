"""Shows a consent whose tool may never get a span. `traces.runs.inferred` drops the stand-in if it does."""

import hashlib
from collections.abc import Callable

from traces.decisions import Decided
from traces.ingest.handoffs import Asked, asked_by, still_asking
from traces.ingest.owners import owned
from traces.masking import mask_text
from traces.runs.records import SpanRecord
from traces.shapes import Status
from traces.store.batch import Batch
from traces.store.run_writes import Runs
from traces.store.spans import read_spans


def show(batch: Batch, decided: Decided, concerns: Callable[[SpanRecord, Asked], bool]) -> None:
    """Put it in the run that the decision was made in, or else in that of the asking call that it `concerns`."""
    call_id, decision, within = decided.details["callId"], decided.details["decision"], decided.span
    askers = _askers(batch, decided)
    name = dict(askers[0].tools)[call_id] if askers else mask_text(call_id)
    status: Status = "cancelled" if decision in ("denied", "cancelled") else "incomplete"
    known = {"callId": mask_text(call_id), "consent": decision, "undispatched": True}
    tool = SpanRecord("", "", name, "tool", status, decided.at, decided.at, attributes=known)
    calls = (
        (asked, call)
        for asked in askers
        if within is None or asked.trace_id == within.trace_id
        for call in read_spans(batch, "span_id", [asked.span_id])
        if concerns(call, asked)
    )
    if found := next(calls, None):
        asked, call = found
        tool.trace_id, tool.parent_id, tool.name = call.trace_id, call.parent_id, dict(asked.tools)[call_id]
        tool.started_at = tool.ended_at = asked.ended_at  # A late decision must not stretch the run.
        tool.attributes["askedAt"] = asked.started_at
    elif within:
        tool = owned(tool, decided.scope, within)
    else:
        return
    # A later decision about the same tool call takes this one's place.
    identity = (tool.trace_id, found[0].span_id if found else decided.after_call_id, call_id)
    tool.span_id = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
    batch.collector(Runs).replace(tool)


def _askers(batch: Batch, decided: Decided) -> list[Asked]:
    """The calls that may have asked for the tool: the decider's own last call, if it did."""
    call_id = decided.details["callId"]
    own = asked_by(batch, decided.after_call_id) if decided.after_call_id else None
    return [own] if own and call_id in dict(own.tools) else still_asking(batch, call_id)
