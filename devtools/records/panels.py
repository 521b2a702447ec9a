"""A timeline's entries, exception and attributes as JSON. The app may still be adding to it on another thread."""

from collections.abc import Callable
from operator import attrgetter

from devtools.records import entries as shapes
from devtools.records.entries import Json
from devtools.records.findings import query_findings
from devtools.records.queries import queries_json
from devtools.records.secrets import Secrets
from devtools.timeline import Entry, Timeline
from traces.callsite import is_app_file
from traces.formats.jsontext import dumps
from traces.times import elapsed_ms

_SHAPES: dict[str, Callable[[Entry, Secrets], Json]] = {
    "logs": shapes.log_json,
    "cache": shapes.cache_json,
    "mails": shapes.mail_json,
    "templates": shapes.template_json,
    "http": shapes.http_json,
}


class Panels:
    def __init__(self, timeline: Timeline, secrets: Secrets) -> None:
        self._timeline = timeline
        panels = list(timeline.panels.items())
        self._entries = {
            name: sorted(panel.entries[:], key=attrgetter("started_at")) for name, panel in panels
        }
        self.counts = {name: panel.count for name, panel in panels}
        if timeline.maybe_calls or "http" in self._entries:
            self._entries["http"], lookalikes = shapes.outgoing(timeline, self._entries.get("http", []))
            self.counts["http"] = self.counts.get("http", 0) + lookalikes
        self.shown: Json = {}
        self.quotable: Json = {}  # what may quote content, and can be erased
        self.findings: list[Json] = []
        self._add_queries(secrets)  # First, since their columns name secrets that the rest may repeat.
        self._add_the_rest(secrets)
        self.logs, self.mails = self._own_rows("logs", _log_row), self._own_rows("mails", _mail_row)

    def dropped(self) -> dict[str, int]:
        missing = {name: count - len(self._entries[name]) for name, count in self.counts.items()}
        return {name: count for name, count in missing.items() if count > 0}

    def places(self) -> set[tuple[str, int]]:
        """The app's own lines that this record names."""
        origins = {entry.origin for entries in self._entries.values() for entry in entries}
        places = {(file, line) for file, line, *_ in origins if file}
        errors = [
            self._timeline.exception,
            *(entry.data.exception for entry in self._entries.get("logs", ())),
        ]
        for error in filter(None, errors):
            frames = (frame for raised in (error, *error.related) for frame in raised.frames)
            places.update((file, line) for file, line, _ in frames if is_app_file(file))
        return places

    def _add_queries(self, secrets: Secrets) -> None:
        if (entries := self._entries.get("queries")) is not None:
            queries, self.quotable["queries"] = queries_json(entries, self._timeline.started_at, secrets)
            self.shown["queries"] = queries
            self.findings = query_findings(self._timeline, entries, queries)

    def _add_the_rest(self, secrets: Secrets) -> None:
        timeline = self._timeline
        for name, entries in self._entries.items():
            if shape := _SHAPES.get(name):
                self.shown[name] = [
                    shapes.common(e, timeline.started_at) | shape(e, secrets) for e in entries
                ]
        if timeline.exception:
            offset = {"offset": elapsed_ms(timeline.started_at, timeline.failed_at)}
            self.quotable["exception"] = shapes.exception_json(timeline.exception, secrets) | offset
        if timeline.attributes:
            self.quotable["attributes"] = secrets.value(timeline.attributes)

    def _own_rows(self, panel: str, row: Callable[[Entry, Json], Json]) -> list[Json]:
        """Takes a panel out, for a table of its own."""
        shown = zip(self._entries.get(panel, ()), self.shown.pop(panel, ()), strict=True)
        return [row(entry, fields | {"index": index}) for index, (entry, fields) in enumerate(shown)]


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
