"""Finds the reported calls that the wire saw too, whichever of the two was stored first."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from traces.runs.records import SpanRecord, decode_span
from traces.runs.reported import SLACK_S, as_copy, is_same_call, seems_same_call
from traces.store.batch import Batch
from traces.store.models.runs import Span
from traces.store.run_writes import REPORTED_RESPONSE
from traces.store.spans import read_spans

# How far back a call is looked for when its report has no response id.
RECENT_SPANS = 5000
RECENT_REPORTS = 100

Copies = dict[tuple[str, str], SpanRecord]  # to stand in for reported spans, by trace id and span id

_START = attrgetter("started_at")


def among_reported(batch: Batch, spans: list[SpanRecord]) -> Copies:
    """For spans that have just been reported."""
    calls = [span for span in spans if span.type == "model"]
    seen = read_spans(batch, "response_id", set(filter(None, map(_response_id, calls))))
    unnamed = [call for call in calls if not _response_id(call)]
    return _by_id(seen, calls) | (_by_likeness(_recently_seen(batch, unnamed), unnamed) if unnamed else {})


def of_seen(batch: Batch, seen: list[SpanRecord]) -> Copies:
    """For calls that the wire has just seen."""
    named = read_spans(batch, "response_id", [REPORTED_RESPONSE + id for id in map(_response_id, seen) if id])
    statement = "SELECT data FROM warlock_span WHERE response_id = %s ORDER BY seq DESC LIMIT %s"
    rows = batch.sql(statement, [REPORTED_RESPONSE, RECENT_REPORTS], reads=[Span])
    return _by_id(seen, named) | _by_likeness(seen, [decode_span(data) for (data,) in rows])


def _response_id(call: SpanRecord) -> str | None:
    given = call.attributes.get("responseId")
    return given if isinstance(given, str) else None


@dataclass
class _Scan:
    last: int = 0  # the `seq` that it has reached
    calls: deque[tuple[int, float]] = field(default_factory=deque)  # the wire's: `seq` and start


def _recently_seen(batch: Batch, reports: list[SpanRecord]) -> list[SpanRecord]:
    """The wire's calls that began meanwhile. Each stored span is looked through only once."""
    scan = batch.memory("calls seen", _Scan)
    [(newest,)] = batch.sql("SELECT COALESCE(MAX(seq), 0) FROM warlock_span", reads=[Span])
    rows = batch.sql(
        "SELECT seq, data FROM warlock_span WHERE seq > %s AND COALESCE(response_id, '') NOT LIKE %s ORDER BY seq",
        [max(scan.last, newest - RECENT_SPANS), f"{REPORTED_RESPONSE}%"],
    )
    spans = ((seq, decode_span(data)) for seq, data in rows)
    scan.calls += [
        (seq, span.started_at) for seq, span in spans if span.type == "model" and not span.is_foreign
    ]
    scan.last = max(scan.last, newest)
    while scan.calls and scan.calls[0][0] <= newest - RECENT_SPANS:
        scan.calls.popleft()
    opens, closes = min(map(_START, reports)) - SLACK_S, max(report.ended_at for report in reports)
    return read_spans(batch, "seq", [seq for seq, started_at in scan.calls if opens <= started_at <= closes])


def _by_id(seen: list[SpanRecord], reports: list[SpanRecord]) -> Copies:
    by_response, copies = defaultdict(list), {}
    for call in filter(_response_id, seen):
        by_response[_response_id(call)].append(call)
    for report in reports:
        if twins := [
            call for call in by_response.get(_response_id(report), ()) if is_same_call(call, report)
        ]:
            copies[report.trace_id, report.span_id] = _copy(report, _nearest(twins, report))
    return copies


def _by_likeness(seen: list[SpanRecord], reports: list[SpanRecord]) -> Copies:
    """A library reports a call once, so it takes two calls on the wire to explain two of its reports."""
    seen, copies = sorted(seen, key=_START), {}
    explained: dict[str | None, set[str]] = defaultdict(set)
    for report in reports:
        taken = explained[report.attributes.get("instrumentation")]
        first = bisect_left(seen, report.started_at - SLACK_S, key=_START)
        meanwhile = seen[first : bisect_right(seen, report.ended_at, key=_START)]
        if twins := [
            call for call in meanwhile if call.span_id not in taken and seems_same_call(call, report)
        ]:
            taken.add((twin := _nearest(twins, report)).span_id)
            marked = replace(report, attributes=report.attributes | {"sameCallInferred": True})
            copies[report.trace_id, report.span_id] = _copy(marked, twin)
    return copies


def _nearest(twins: list[SpanRecord], report: SpanRecord) -> SpanRecord:
    return min(twins, key=lambda twin: abs(twin.started_at - report.started_at))


def _copy(report: SpanRecord, seen: SpanRecord) -> SpanRecord:
    return replace(as_copy(report, seen.span_id), request_id=seen.request_id, record_id=seen.record_id)
