"""Makes a recording's rows."""

import functools
import time
from collections.abc import Callable
from operator import attrgetter

from devtools.recording import HTTP, Recording
from devtools.records import entries as shapes
from devtools.records.entries import Json, known
from devtools.records.findings import query_findings
from devtools.records.http import http_json
from devtools.records.queries import queries_json
from devtools.records.quoting import set_apart
from devtools.records.secrets import Secrets
from devtools.timeline import Entry
from traces.callsite import is_app_file
from traces.formats.jsontext import dumps
from traces.ingest.log import turns
from traces.snapshot import clip
from traces.store import run_writes, sites
from traces.store.batch import Batch
from traces.store.request_runs import kinds_column
from traces.store.request_writes import Mode, Records, Rows
from traces.store.writer import Write
from traces.times import elapsed_ms, iso

_SHAPES: dict[str, Callable[[Entry, Secrets], Json]] = {
    "logs": shapes.log_json,
    "cache": shapes.cache_json,
    "mails": shapes.mail_json,
    "templates": shapes.template_json,
    "http": shapes.http_json,
}


def prepare_record(recording: Recording, mode: Mode) -> Write:
    renamed = recording.client_request_id if recording.renamed else None
    late_route = recording.route() if recording.route_missed else None
    return functools.partial(_write, recording, _Draft(recording).rows(), mode, renamed, late_route)


def _write(
    recording: Recording, rows: Rows, mode: Mode, renamed: str | None, late_route: str | None, batch: Batch
) -> None:
    sites.note(batch, rows.places)
    batch.collector(Records).put(rows, mode)
    if recording.ended_at and mode != "amend":
        turns.after_work(batch, recording.record_id, recording.outcome, recording.ended_at)
    if renamed:
        run_writes.amend(batch, "request_id", rows.record["id"], client_request_id=renamed)
    if late_route:
        run_writes.amend(batch, "record_id", rows.record["id"], route=late_route)


class _Draft:
    """A recording at one moment. The app may still be adding to it on another thread."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.secrets = recording, Secrets()
        panels = list(recording.panels.items())
        self.entries = {
            name: sorted(panel.entries[:], key=attrgetter("started_at")) for name, panel in panels
        }
        self.counts = {name: panel.count for name, panel in panels}
        if recording.maybe_calls or "http" in self.entries:
            self.entries["http"], lookalikes = shapes.outgoing(recording, self.entries.get("http", []))
            self.counts["http"] = self.counts.get("http", 0) + lookalikes
        self.panels: Json = {}
        self.quotable: Json = {}
        self.findings: list[Json] = []

    def rows(self) -> Rows:
        recording, secrets = self.recording, self.secrets
        http = recording.http and http_json(recording, recording.http, secrets)
        if "queries" in self.entries:
            self._add_queries(self.entries["queries"])
        self._add_panels()
        if http:
            self.panels |= secrets.scrub_value(http.panels)
        logs, mails = self._own_rows("logs", _log_row), self._own_rows("mails", _mail_row)
        set_apart(self.panels, self.quotable)
        summary = self._summary()
        bodies = dumps(secrets.scrub_value(http.bodies)) if http and http.bodies else None
        columns = _columns(summary, recording.started_at)
        return Rows(
            columns,
            dumps(summary),
            dumps(self.panels),
            dumps(self.quotable),
            bodies,
            logs,
            mails,
            self._places(),
        )

    def _own_rows(self, panel: str, row: Callable[[Entry, Json], Json]) -> list[Json]:
        """Takes a panel out, for a table of its own."""
        shown = zip(self.entries.get(panel, ()), self.panels.pop(panel, ()), strict=True)
        return [row(entry, fields | {"index": index}) for index, (entry, fields) in enumerate(shown)]

    def _places(self) -> set[tuple[str, int]]:
        """The app's own lines that this record names."""
        origins = {entry.origin for entries in self.entries.values() for entry in entries}
        places = {(file, line) for file, line, *_ in origins if file}
        errors = [self.recording.exception, *(entry.data.exception for entry in self.entries.get("logs", ()))]
        for error in filter(None, errors):
            frames = (frame for raised in (error, *error.related) for frame in raised.frames)
            places.update((file, line) for file, line, _ in frames if is_app_file(file))
        return places

    def _add_queries(self, entries: list[Entry]) -> None:
        queries, self.quotable["queries"] = queries_json(entries, self.recording.started_at, self.secrets)
        self.panels["queries"] = queries
        self.findings = query_findings(self.recording, entries, queries)

    def _add_panels(self) -> None:
        recording, secrets = self.recording, self.secrets
        for name, entries in self.entries.items():
            if shape := _SHAPES.get(name):
                self.panels[name] = [
                    shapes.common(e, recording.started_at) | shape(e, secrets) for e in entries
                ]
        if recording.exception:
            offset = {"offset": elapsed_ms(recording.started_at, recording.failed_at)}
            self.quotable["exception"] = shapes.exception_json(recording.exception, secrets) | offset
        if recording.attributes:
            self.quotable["attributes"] = secrets.value(recording.attributes)

    def _summary(self) -> Json:
        recording, http, ended_at = self.recording, self.recording.http, self.recording.ended_at
        name = clip(self.secrets.text(recording.name))
        dropped = {panel: count - len(self.entries[panel]) for panel, count in self.counts.items()}
        summary = {"id": recording.record_id, "kind": recording.kind}
        own: Json = {"name": name, "requestId": recording.request_id}
        if http:
            own = {"method": http.method[:50], "path": name, "route": http.route, "view": http.view}
            own |= {"status": http.status, "streaming": http.streaming or None}
        figures = {
            "clientRequestId": recording.client_request_id,
            "outcome": recording.outcome if ended_at else "incomplete",
            "open": None if ended_at else True,
            "startedAt": iso(recording.started_at),
            "duration": elapsed_ms(recording.started_at, ended_at or time.time()),
            "queryCount": self.counts.get("queries", 0),
            "queryDuration": round(recording.query_seconds * 1000, 3),
            "counts": {panel: count for panel, count in self.counts.items() if count},
            "dropped": {panel: count for panel, count in dropped.items() if count > 0} or None,
            "exception": recording.exception and {"type": recording.exception.type},
            "findings": self.findings,
        }
        return known(summary | own | figures)


def _columns(summary: Json, started_at: float) -> Json:
    return {
        "id": summary["id"],
        "background": summary["kind"] != HTTP,
        "kind": summary["kind"],
        "name": summary.get("path") or summary.get("name", ""),
        "request_id": summary.get("requestId"),
        "client_request_id": summary.get("clientRequestId"),
        "method": summary.get("method"),
        "route": summary.get("route"),
        "status": summary.get("status"),
        "outcome": summary["outcome"],
        "started_at": started_at,
        "duration": summary["duration"],
        "query_count": summary["queryCount"],
        "finding_kinds": kinds_column(summary["findings"]) if summary["findings"] else "",
    }


def _log_row(entry: Entry, log: Json) -> Json:
    columns = {"at": entry.started_at, "level": log["levelNumber"], "logger": log["logger"]}
    return columns | {"message": log.pop("message"), "data": dumps(log)}


def _mail_row(entry: Entry, mail: Json) -> Json:
    content = {name: mail.pop(name) for name in ("text", "html") if name in mail}
    return {
        "at": entry.started_at,
        "data": dumps(mail | {"hasHtml": "html" in content}),
        "content": dumps(content),
    }
