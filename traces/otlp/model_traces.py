"""Puts the messages of reported calls in model traces: each call once, whichever of its layers has them."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from traces import conf
from traces.formats import reading
from traces.ingest.call import Call
from traces.ingest.log import entries, tools
from traces.ingest.log.content import Content
from traces.ingest.log.linking import InRun
from traces.otlp.messages import FORMAT, content_of
from traces.otlp.spans import OtlpSpan
from traces.runs.records import SpanRecord
from traces.runs.reported import counted_once, original_of
from traces.store.batch import Batch
from traces.store.log.rows import link_key
from traces.store.models.log import Link
from traces.store.reported import Arrival
from traces.transcript.history import History


class Said(NamedTuple):
    call: Call
    content: Content


class _Candidate(NamedTuple):
    said: Said
    span: SpanRecord  # as it is to be logged
    layers: list[str]  # the ids of all spans that report this call


SaidBySpan = dict[tuple[str, str], Said]  # by trace id and span id


def prepare(span: OtlpSpan, record: SpanRecord) -> Said | None:
    """The slow part, for outside any transaction. None if there is no content to store."""
    if record.type != "model" or not conf.current().record_content:
        return None
    bodies = content_of(span, record.attributes.get("requestedModel"))
    prompt = bodies and reading.read_prompt(FORMAT, "", bodies.request)
    if not (bodies and prompt):
        return None
    answer = reading.read_answer(FORMAT, 200, "", bodies.response)
    answer.status, answer.truncated = record.status, record.is_truncated
    answer.finish_reason = record.attributes.get("finishReason")
    call = Call(
        format=FORMAT,
        body=bodies.request,
        prompt=prompt,
        history=History(FORMAT, prompt),
        answer=answer,
        span=record,
        reported=True,
    )
    content = entries.prepare(call)
    return Said(call, content) if content else None


def record(batch: Batch, arrivals: list[Arrival], said: SaidBySpan) -> None:
    if not (said and batch.limits.record_content):
        return
    candidates = [found for arrival in arrivals for found in _candidates(arrival, said)]
    keys = (link_key("call", id) for found in candidates for id in found.layers)
    logged = {id for (id,) in batch.select(Link, "call", "key", keys)}
    runs = {found.span.trace_id for found in candidates}
    steps: list[tuple[SpanRecord, _Candidate | None]] = [(found.span, found) for found in candidates]
    steps += [
        (span, None)
        for arrival in arrivals
        for span in arrival.new
        if span.type == "tool" and "callId" in span.attributes and span.trace_id in runs
    ]
    for span, found in sorted(steps, key=lambda step: step[0].started_at):
        if found is None:
            tools.log_execution(batch, span, None)
        elif logged.isdisjoint(found.layers):
            logged.add(span.span_id)
            call = dataclasses.replace(found.said.call, span=span)
            entries.record(batch, call, found.said.content, InRun(span))


def _candidates(arrival: Arrival, said: SaidBySpan) -> Iterator[_Candidate]:
    offered = {
        span.span_id: said[key] for span in arrival.new if (key := (span.trace_id, span.span_id)) in said
    }
    if not offered:
        return
    spans = {span.span_id: span for span in counted_once(arrival.trace)}
    layers = defaultdict(list)
    for span in spans.values():
        layers[original_of(spans, span.span_id)].append(span.span_id)
    session_id = arrival.session_id or next(filter(None, (span.session_id for span in arrival.trace)), None)
    for id, members in layers.items():
        # An id that is not in the trace is that of a call on the wire, which has its own content.
        found = offered.get(id) or next(filter(None, map(offered.get, members)), None)
        if found and id in spans:
            call = spans[id]
            # With no parent, the turn ends with its answer: no end of the run will be announced to it.
            usage, session = call.usage or found.call.span.usage, call.session_id or session_id
            yield _Candidate(found, replace(call, parent_id=None, usage=usage, session_id=session), members)
