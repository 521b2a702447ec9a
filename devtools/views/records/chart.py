"""A record's waterfall: its entries, its runs' spans and its exception on one time axis."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from devtools.views.ai.spans import SpanChart, ms_between, row_id
from devtools.views.findings import badge
from devtools.views.links import href
from devtools.views.records import labels
from devtools.views.records.tree import Node, flatten
from devtools.views.waterfall import MIN_BAR_PERCENT, Axis, Bar, Row
from devtools.views.wording import one_line
from traces.runs.summary import span_json
from traces.store import runs
from traces.store.requests import Json

MAX_RUNS = 200
# Rows past the first chunk load as they are scrolled to.
CHUNK = 100
# A collected run may carry the times of another clock.
CLOCK_SLACK_MS = 1000
LATE_MS = 1


class Line(NamedTuple):
    """A row, with the code that it came from, and the text and links that go under its name."""

    row: Row
    at: str
    site: object = None
    is_local: bool = True
    note: str = ""
    run_url: str = ""
    curl_url: str = ""


class RecordChart:
    """With a `panel`, only that panel's entries."""

    def __init__(self, record: Json, panel: str | None = None) -> None:
        self.record, self.panel = record, panel
        self.own_runs = [] if panel else [run for run in record["runs"] if self._ran_here(run)]
        trees = filter(None, (runs.tree(run["traceId"]) for run in self.own_runs[:MAX_RUNS]))
        charts = [SpanChart(tree) for tree in trees]
        self.nodes = flatten(record, panel, charts)
        self.axis = Axis(max([record["duration"], *(node.end_ms for node, _ in self.nodes)]))
        for chart in charts:
            chart.start, chart.axis = record["startedAt"], self.axis

    def _ran_here(self, run: Json) -> bool:
        offset_ms = ms_between(self.record["startedAt"], run["startedAt"])
        return run.get("recordId", self.record["id"]) == self.record["id"] and offset_ms > -CLOCK_SLACK_MS

    def lines(self, start: int) -> list[Line]:
        return [self._line(node, depth) for node, depth in self.nodes[start : start + CHUNK]]

    def later(self) -> list[tuple[str, str]]:
        """The address and ids of each later chunk. The address changes as the record grows, which reloads it."""
        revision = f"{len(self.nodes)}-{self.axis.duration_ms:.0f}-{sum(self.record['counts'].values())}"
        return [
            (
                href("requests", self.record["id"], "rows", show=self.panel, start=start, revision=revision),
                " ".join(node.id for node, _ in self.nodes[start : start + CHUNK]),
            )
            for start in range(CHUNK, len(self.nodes), CHUNK)
        ]

    @cached_property
    def rows_of_queries(self) -> dict[int, str]:
        """The id of the row that holds each query."""
        nodes = (node for node, _ in self.nodes if node.panel == "queries")
        return {query["index"]: node.id for node in nodes for query in node.entries}

    @cached_property
    def _finding_kinds(self) -> dict[str, list[str]]:
        """By the id of the row that they are about."""
        kinds = defaultdict(list)
        for finding in (finding for run in self.own_runs for finding in run["findings"]):
            kinds[row_id(finding.get("spanId", ""))].append(finding["kind"])
        for finding in self.record["findings"]:
            if finding["kind"] == "n-plus-one":
                for index in finding.get("queries", ()):
                    kinds[self.rows_of_queries.get(index, "")].append(finding["kind"])
        return kinds

    def _line(self, node: Node, depth: int) -> Line:
        if not node.span and not node.entries:
            return self._exception_line(node)
        line = self._span_line(node, depth) if node.span else self._entry_line(node, depth)
        found = [badge(kind) for kind in self._finding_kinds.get(node.id, ())]
        if not depth and node.end_ms > self.record["duration"] + LATE_MS:
            verb = "after" if node.offset_ms > self.record["duration"] else "outlived"
            found.append((f"{verb} the {'response' if self.record['kind'] == 'http' else 'job'}", "muted"))
        line.row.badges = list(dict.fromkeys([*line.row.badges, *found]))
        return line

    def _span_line(self, node: Node, depth: int) -> Line:
        assert node.span and node.chart
        span = span_json(node.span)
        # These two have places of their own, so the note leaves them out.
        site, origin = (span["attributes"].pop(name, None) for name in ("callSite", "origin"))
        row = node.chart.row(span, depth)
        note, row.note = row.note, ""
        row.badges = [*row.badges, *([(one_line(str(origin)), labels.PLAIN)] if origin else [])]
        run_url = href("ai", run=node.chart.trace_id) + (f"#{quote(node.id)}" if depth else "")
        is_local = not (span["attributes"].get("reported") or node.chart.is_collected)
        return Line(
            row,
            span["startedAt"],
            site,
            is_local,
            note,
            run_url=run_url if row.kind == "model" or not depth else "",
            curl_url=href("api/calls", span["spanId"], "curl") if row.link and is_local else "",
        )

    def _entry_line(self, node: Node, depth: int) -> Line:
        first, label = node.entries[0], labels.label(node.panel, node.entries)
        kind, failed = labels.PANELS[node.panel][1], "error" in first or "exception" in first
        row = Row(
            id=node.id,
            name=label.name,
            kind=kind,
            offset_ms=node.offset_ms,
            duration_ms=None if kind == "log" else sum(entry["duration"] for entry in node.entries),
            bars=self._bars(node.entries, "failed" if failed else kind),
            depth=depth,
            status="failed" if failed else "completed",
            badges=label.badges,
            details_url=self._details_url(node),
        )
        return Line(row, first["startedAt"], first.get("callSite"), note=labels.whereabouts(first, not depth))

    def _exception_line(self, node: Node) -> Line:
        raised = self.record["exception"]
        row = Row(
            id=node.id,
            name=one_line(": ".join(filter(None, [raised["type"], raised.get("message")]))),
            kind="exception",
            offset_ms=node.offset_ms,
            duration_ms=None,
            bars=[self.axis.bar(node.offset_ms, 0, "exception")],
            status="failed",
            details_url=href("requests", self.record["id"], "exception"),
        )
        return Line(row, self.record["startedAt"], labels.raised_at(raised))

    def _details_url(self, node: Node) -> str:
        if len(node.entries) == 1:
            return href("requests", self.record["id"], node.panel, node.entries[0]["index"])
        return href("requests", self.record["id"], "fold", node.id, show=self.panel, count=len(node.entries))

    def _bars(self, entries: list[Json], kind: str) -> list[Bar]:
        """One bar for each stretch of touching entries, so that a thousand queries draw few."""
        least_ms = self.axis.duration_ms * MIN_BAR_PERCENT / 100
        stretches: list[list[float]] = []
        for entry in entries:
            start_ms, end_ms = entry["offset"], entry["offset"] + entry["duration"]
            if not stretches or start_ms > stretches[-1][1] + least_ms:
                stretches.append([start_ms, end_ms])
            elif end_ms > stretches[-1][1]:
                stretches[-1][1] = end_ms
        return [self.axis.bar(start_ms, end_ms - start_ms, kind) for start_ms, end_ms in stretches]

    def own_row(self, name: str) -> Row:
        """The record itself. In a stream, the pale part is the time until its headers."""
        record = self.record
        kind = "request" if record["kind"] == "http" else "workflow"
        colour = kind if record["outcome"] == "completed" else record["outcome"]
        bars = [self.axis.bar(0, record["duration"], colour)]
        if "timeToHeaders" in record:
            bars.append(self.axis.bar(0, record["timeToHeaders"], "latency", "until the view returned"))
        return Row("record", one_line(name), kind, 0, record["duration"], bars, status=record["outcome"])
