"""Makes the rows of a request or job, and the write that stores them."""

import functools
import time

import msgspec

from devtools.records.entries import Json
from devtools.records.http import http_json
from devtools.records.panels import Panels
from devtools.records.quoting import set_apart
from devtools.records.secrets import Secrets
from devtools.timeline import HTTP, Timeline
from traces.formats.jsontext import dumps
from traces.ingest.log import turns
from traces.snapshot import clip
from traces.store import run_writes, sites
from traces.store.batch import Batch
from traces.store.request_runs import kinds_column
from traces.store.request_writes import Mode, Records, Rows
from traces.store.writer import Write
from traces.times import elapsed_ms, iso


class Summary(msgspec.Struct, omit_defaults=True, rename="camel", gc=False):
    """A record's row in a list."""

    id: str
    kind: str
    outcome: str
    started_at: str
    duration: float
    query_count: int
    query_duration: float
    counts: dict[str, int]
    findings: list[Json]
    client_request_id: str | None = None
    name: str | None = None  # of a job
    request_id: str | None = None  # of the request that queued a job
    method: str | None = None
    path: str | None = None
    route: str | None = None
    view: str | None = None
    status: int | None = None
    streaming: bool = False
    open: bool = False
    dropped: dict[str, int] | None = None
    exception: Json | None = None


def prepare_record(timeline: Timeline, mode: Mode) -> Write:
    ended_at = timeline.ended_at
    return functools.partial(_write, timeline, _rows(timeline, ended_at), mode, ended_at)


def _write(timeline: Timeline, rows: Rows, mode: Mode, ended_at: float | None, batch: Batch) -> None:
    if rows.places:
        sites.note(batch, rows.places)
    batch.collector(Records).put(rows, mode)
    if ended_at and mode != "amend":
        turns.after_work(batch, timeline.record_id, timeline.outcome, ended_at)
    if timeline.renamed and (chosen := timeline.client_request_id):
        run_writes.amend(batch, "request_id", timeline.record_id, client_request_id=chosen)
    if timeline.route_missed and (route := timeline.route()):
        run_writes.amend(batch, "record_id", timeline.record_id, route=route)


def _rows(timeline: Timeline, ended_at: float | None) -> Rows:
    secrets = Secrets()
    shown, bodies = http_json(timeline, timeline.http, secrets) if timeline.http else ({}, {})
    has_panels = timeline.panels or timeline.maybe_calls or timeline.exception or timeline.attributes
    panels = Panels(timeline, secrets) if has_panels else None
    if secrets.known:
        shown = secrets.scrubbed(shown)
    summary = _summary(timeline, ended_at, secrets)
    quotable = {}
    if panels:
        shown, quotable = shown | panels.shown, panels.quotable
        _add_figures(summary, timeline, panels)
    set_apart(shown, quotable)
    encoded = dumps(secrets.scrubbed(bodies) if secrets.known else bodies) if bodies else None
    rows = Rows(
        _columns(summary, timeline.started_at), dumps(summary), dumps(shown), dumps(quotable), encoded
    )
    if panels:
        rows.logs, rows.mails, rows.places = panels.logs, panels.mails, panels.places()
    return rows


def _summary(timeline: Timeline, ended_at: float | None, secrets: Secrets) -> Summary:
    started_at, outcome = timeline.started_at, timeline.outcome if ended_at else "incomplete"
    duration = elapsed_ms(started_at, ended_at or time.time())
    summary = Summary(timeline.record_id, timeline.kind, outcome, iso(started_at), duration, 0, 0.0, {}, [])
    summary.client_request_id, summary.open = timeline.client_request_id, not ended_at
    name = clip(secrets.text(timeline.name))
    if http := timeline.http:
        summary.method, summary.path, summary.route = http.method[:50], name, http.route
        summary.view, summary.status, summary.streaming = http.view, http.status, http.streaming
    else:
        summary.name, summary.request_id = name, timeline.request_id
    return summary


def _add_figures(summary: Summary, timeline: Timeline, panels: Panels) -> None:
    summary.counts = {name: count for name, count in panels.counts.items() if count}
    summary.dropped = panels.dropped() or None
    summary.query_count = panels.counts.get("queries", 0)
    summary.query_duration = round(timeline.query_seconds * 1000, 3)
    summary.findings = panels.findings
    if timeline.exception:
        summary.exception = {"type": timeline.exception.type}


def _columns(summary: Summary, started_at: float) -> Json:
    return {
        "id": summary.id,
        "background": summary.kind != HTTP,
        "kind": summary.kind,
        "name": summary.path or summary.name or "",
        "request_id": summary.request_id,
        "client_request_id": summary.client_request_id,
        "method": summary.method,
        "route": summary.route,
        "status": summary.status,
        "outcome": summary.outcome,
        "started_at": started_at,
        "duration": summary.duration,
        "query_count": summary.query_count,
        "finding_kinds": kinds_column(summary.findings) if summary.findings else "",
    }
